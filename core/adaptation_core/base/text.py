"""Users' bytes as text. Every reader of a user's file decodes it here."""

import math
import re

from charset_normalizer import CharsetMatch, from_bytes

from adaptation_core.base.errors import InputError
from adaptation_core.base.wording import quote

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def detect_encoding(content: bytes) -> str:
    """The codec of the likeliest documented encoding, or of UTF-8 where none fits.

    The library scores a reading by how much it is like prose, which a table is not. So none is
    dropped for its score, and the best one that is `_is_plausible` is taken.
    """
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    return next((match.encoding for match in matches if _is_plausible(match)), "utf_8")


def _is_plausible(match: CharsetMatch) -> bool:
    """UTF-16 and Windows-1252 decode nearly any bytes, so what they give has to be checked."""
    if match.encoding != "cp1252":
        return match.bom or bool(re.search(r"[\r\n,=:]", str(match)))
    # UTF-8 with a stray byte would come out as "MÃ¼nchen".
    text = match.raw.decode("utf-8", "replace")
    stray = text.count("\ufffd")
    return len(text) - len(text.encode("ascii", "ignore")) - stray < stray


def decode(content: bytes, encoding: str = "", errors: str = "strict") -> str:
    """The text, without a byte order mark. `errors` is as for `bytes.decode`.

    Raises:
        InputError: The encoding is unknown, or the bytes are not valid in it.
    """
    encoding = encoding or detect_encoding(content)
    try:
        return content.decode(encoding, errors).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "ignore").count("\n") + 1
        raise InputError(
            f"Line {line:,} has the byte {error.object[error.start]:#04x}, which is not valid "
            f"{error.encoding}. Correct it, save the file as UTF-8, or name its encoding "
            "(--encoding on the command line)."
        ) from None
    except (LookupError, ValueError):
        raise InputError(f"Unknown encoding {quote(encoding)}. Try utf-8 or cp1252.") from None
