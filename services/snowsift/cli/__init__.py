"""The `snowsift` command."""

import os

# Read when gRPC is imported. Otherwise it writes its own notes among the progress bars.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
