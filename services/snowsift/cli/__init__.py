"""This package is the `snowsift` command. A command's docstring is its --help text."""

import os

from snowsift.system import cores

# Read when gRPC is imported. Otherwise it writes its own notes among the progress bars.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
# NumPy, TensorFlow and torch would start a thread for each core of the machine, whatever a container may use.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"):
    if cores.usable() < (os.cpu_count() or 1):
        os.environ.setdefault(variable, str(cores.usable()))
