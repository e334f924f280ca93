version: v2
modules:
  - path: protos
    lint:
      use: [STANDARD, COMMENTS]
      # Google's API guidelines return the resource or an operation, and not a wrapper for each call.
      except: [RPC_REQUEST_RESPONSE_UNIQUE, RPC_RESPONSE_STANDARD_NAME]
  # Google's shared protos, put there by `python -m deploy.stubs`.
  - path: .tools/googleapis
    lint:
      ignore: [.tools/googleapis]
    breaking:
      ignore: [.tools/googleapis]
breaking:
  use: [FILE]
