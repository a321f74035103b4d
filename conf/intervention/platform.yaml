# The treated part of the market has the options in intervention.platform, such as pricing=surge.
kind: platform
