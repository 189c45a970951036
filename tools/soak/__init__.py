"""`make soak`: readers, writers and callers on a throwaway cluster, under random faults."""
