"""How numbers, times and paths look as text. Python's `re` and Arrow both read these patterns."""

from semae.data.media.items import TYPE_BY_SUFFIX

NUMBER = r"(?i:[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?))"
COMMA_DECIMAL = r"(?i:[+-]?\d*,\d+(e[+-]?\d+)?)"
MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"
GROUPED = "\\d{1,3}([ ,.'\u2019\u00a0\u202f]\\d{3})+([.,]\\d+)?"
DIGITS = rf"({GROUPED}|\d+([.,]\d+)?)"
SIGN, CURRENCY = "[+\u2212(-]?", "[$€£¥₹]"
FORMATTED_NUMBER_PATTERN = rf"{SIGN}{CURRENCY}?\s?{SIGN}{DIGITS}(\s?({CURRENCY}|%))?[)-]?"
MEASUREMENT = rf"{SIGN}{DIGITS}\s[^\d\s]{{1,5}}"

CLOCK = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?(?i:\s?[ap]m)?"
OFFSET = r"\s?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)"
YEAR_FIRST = r"[12]\d{3}([-/.]\d{1,2}[-/.]\d{1,2}|-(0[1-9]|1[0-2]))"
YEAR_LAST = r"(\d{1,2}[-/.]\d{1,2}[-/.][12]\d{3}|\d{1,2}/\d{1,2}/\d\d|\d\d[-.]\d\d[-.]\d\d)"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
NAMED_MONTH = rf"([A-Za-z]+,? )?(\d{{1,2}}[- ]{MONTH}|{MONTH} \d{{1,2}}),?[- ](\d\d|\d{{4}})"
PERIOD = rf"({MONTH}[- ]|(0[1-9]|1[0-2])/)[12]\d{{3}}|[12]\d{{3}}-?Q[1-4]"
TIME = rf"({YEAR_FIRST}|{YEAR_LAST}|{NAMED_MONTH})((T|,? +){CLOCK}({OFFSET})?)?|{CLOCK}|{PERIOD}"

MEDIA_PATH = rf"(?i:.*\.({'|'.join(suffix[1:] for suffix in TYPE_BY_SUFFIX)}))"
VECTOR = rf"\[\s*{NUMBER}([\s,]+{NUMBER})+\s*\]"
# Four words, or a stretch of a script that has no spaces.
SENTENCE = "(?s:(\\S+\\s+){3}.*|.*[\u0e00-\u0eff\u3000-\u9fff]{6}.*)"
