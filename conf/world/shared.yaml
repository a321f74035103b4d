# The fleet shares one market, so each listing goes to at most one driver.
kind: shared
