"""NOT_ before each word from a negation to the next punctuation mark (Das and Chen 2001)."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditnb.arrays import Bools
from auditnb.arrow import convert
from auditnb.text.tokens import Tokens

NEGATIONS = ("not", "no", "never", "cannot")
NEGATED = "NOT_"


def mark_negation(tokens: Tokens, clause_marks: Bools) -> Tokens:
    """Prefix negated tokens. `clause_marks` masks the names that end a negation's scope."""
    negates = tokens.mask_names(NEGATIONS) | convert.to_bools(pc.ends_with(tokens.names, "n't"))
    opens_scope = negates[tokens.ids]
    is_last_token = np.diff(tokens.text, append=-1) != 0
    closes_scope = clause_marks[tokens.ids] | is_last_token
    events = np.flatnonzero(opens_scope | closes_scope)
    # The state after an event applies up to and including the next event.
    state = np.concatenate([[False], ~closes_scope[events]])[: len(events)]
    marked = np.flatnonzero(np.repeat(state, np.diff(events, prepend=-1)))
    negated, indices = convert.factorize(convert.to_arrow(tokens.ids[marked]))
    ids = tokens.ids.copy()
    ids[marked] = len(tokens.names) + indices
    names = pa.concat_arrays(
        [tokens.names, convert.concatenate_strings(NEGATED, tokens.names.take(negated))]
    )
    return Tokens(names, ids, tokens.text)
