"""The robustness checks, one in each module. `fleet.review.check_registry` finds them.

A module defines `run_check(study, prepared) -> CheckResult`, and `is_applicable(study, prepared) -> bool` if
the check does not always apply. The module's name is the check's name in stored files. Its text is under
`checks:` in report/phrases; without any, the report shows the name.
"""
