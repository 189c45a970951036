"""Runs a command against a throwaway cluster: tools/python -m tools.with_cluster psql"""

import subprocess
import sys

from tools.cluster import temporary_cluster

if __name__ == "__main__":
    with temporary_cluster() as cluster:
        status = subprocess.call(sys.argv[1:], env=cluster.client_environment())
    sys.exit(status)
