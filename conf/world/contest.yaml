# A private market with the contest kit's rules: any truck fits, and driving to a missed load window is free.
kind: contest
