"""Telling whether two sets of values are the same, in SQL that both engines run."""


def digest_of(text: str) -> str:
    """An aggregate that depends on which values of this expression there are, and not on their order."""
    # There is no hash to a number that both engines have, so the digits of an MD5 stand in.
    digits = f"TRANSLATE(SUBSTR(MD5({text}), 1, 15), 'abcdef', '012345')"
    return f"SUM(CAST({digits} AS DECIMAL(28, 0)))"
