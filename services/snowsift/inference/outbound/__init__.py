"""This package gives findings to other systems: by the feed, by subscriptions, and as FHIR."""
