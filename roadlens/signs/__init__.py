"""What sign codes mean. A code is TT100K's, or a readable one where TT100K lacks the meaning."""

from roadlens.signs.meanings import (
    CODES,
    MEANINGS,
    TT100K_45,
    UNKNOWN,
    Meaning,
    family,
    meaning,
    sign_name,
    split_number,
)
from roadlens.signs.names import as_code

__all__ = [
    "CODES",
    "MEANINGS",
    "TT100K_45",
    "UNKNOWN",
    "Meaning",
    "as_code",
    "family",
    "meaning",
    "sign_name",
    "split_number",
]
