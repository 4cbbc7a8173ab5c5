"""English function words.

Gendered pronouns and negations are excluded, since audits and sentiment models need them.
"""

_WORDS = """
a about after all also am an and any are as at be because been before being between both but by
can could did do does doing during each for from had has have having here how i if in into is it
its just me my of on onto or our own shall should so some such than that the their them then there
these they this those through to under until upon us was we were what when where which while who
whom whose why will with would you your 's
"""
FUNCTION_WORDS = frozenset(_WORDS.split())
