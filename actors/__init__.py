"""Everything that uses Ray: the cluster session, the simulation actors and model serving."""
