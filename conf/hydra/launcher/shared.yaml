# Runs a sweep's jobs concurrently, with one Ray session, one model server and one copy of each market.
{}
