# What each component runs, and the keys of the settings Secret that it gets beside SNOWSIFT_TOKEN.
entry: { image: entry, args: [serve, gateway, web], keys: [DATABASE_URL, OIDC_CLIENT_SECRET, COOKIE_KEY] }
ocr: { image: ocr, args: [serve, ocr], keys: [BLOB_URL] }
segmentation: { image: services, args: [serve, segmentation], keys: [BLOB_URL] }
embedding: { image: embedding, args: [serve, embedding], keys: [] }
corpus: { image: services, args: [serve, corpus], keys: &stores [DATABASE_URL, BLOB_URL, BROKER_URL] }
search: { image: services, args: [serve, search], keys: &all [DATABASE_URL, BLOB_URL, BROKER_URL, SEARCH_URL] }
snowball: { image: services, args: [serve, snowball], keys: *stores }
training: { image: services, args: [serve, training], keys: *stores }
inference: { image: services, args: [serve, inference], keys: *stores }
gwas: { image: services, args: [serve, gwas], keys: *stores }
ingest: { image: services, args: [worker, ingest], keys: [DATABASE_URL, BLOB_URL, BROKER_URL, SEARCH_URL, INBOXES] }
score: { image: services, args: [worker, score], keys: *all }
train: { image: trainer, args: [worker, train], keys: *all }
intake: { image: services, args: [worker, intake], keys: [DATABASE_URL, BLOB_URL, BROKER_URL, INTAKE_URL, INBOXES] }
triton: { image: triton, args: [triton], keys: [] }
upkeep:
  image: services
  args: [upkeep]
  keys: [DATABASE_URL, BLOB_URL, BROKER_URL, SEARCH_URL, INTAKE_URL, INBOXES, ADMIN_TOKEN]
