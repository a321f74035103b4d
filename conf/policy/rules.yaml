# Like `greedy`, but it rejects any action that would be fined.
name: rules
