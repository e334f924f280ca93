"""The training service trains models, measures them, keeps their versions, and promotes them."""
