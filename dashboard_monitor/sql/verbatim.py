"""Makes sqlglot's parser leave calls and strings as they are written.

Left alone, it normalizes them and prints some back changed. Its compiled build cannot be subclassed, and other
libraries in the process share its tables. So the tokens are rewritten before it parses, and the tree is mended after.

Stored fingerprints hash the text that these trees print. A change to that text makes every tile it touches look edited.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.parsers.databricks import DatabricksParser
from sqlglot.tokenizer_core import Token, TokenType

from dashboard_monitor.comparisons import regroup_comparisons

# Added to a name so that sqlglot's tables do not find it. It is half a surrogate pair, so no valid text has it.
_MASK = "\ud800"
_CALLS_WITH_KEYWORDS = {"CAST", "TRY_CAST", "EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "POSITION", "OVERLAY"}
_KNOWN_CALLS = {*DatabricksParser.FUNCTIONS, *DatabricksParser.FUNCTION_PARSERS} - _CALLS_WITH_KEYWORDS
_KNOWN_WITHOUT_BRACKETS = {*DatabricksParser.NO_PAREN_FUNCTION_PARSERS} - {"CASE"}
_KNOWN = _KNOWN_CALLS | _KNOWN_WITHOUT_BRACKETS
_STRINGS = (TokenType.STRING, TokenType.RAW_STRING)
_BEFORE_ALL_COLUMNS = (TokenType.SELECT, TokenType.DISTINCT, TokenType.COMMA, TokenType.DOT)
_CANNOT_START_A_ROW = {
    TokenType[kind] for kind in "COMMA R_PAREN L_BRACKET DOT ALIAS FROM IS IN EQ NEQ LT LTE GT GTE STAR SLASH".split()
}
_COMPARISONS = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)
_BRACKET_A_COMPARISON = (*_COMPARISONS, exp.In, exp.Between, exp.Like, exp.ILike, exp.RegexpLike)


def parse_verbatim(tokens: list[Token], sql: str, dialect: Databricks) -> list[exp.Expr | None]:
    """A tree for each statement. Alters the tokens."""
    tokens = list(_keep_escapes(tokens, sql))
    _demote_columns_named_values(tokens)
    _mask_function_names(tokens)
    trees = dialect.parser().parse(list(_split_null_safe_equals(tokens)), sql)
    return [tree and _mend(_regrouped(tree)) for tree in trees]


def _split_null_safe_equals(tokens: list[Token]) -> Iterator[Token]:
    """sqlglot adds brackets around the operands of <=>, and none for =. So it is given a <=> b as a = mask = b."""
    for token in tokens:
        if token.token_type is TokenType.NULLSAFE_EQ:
            for kind, text in ((TokenType.EQ, "="), (TokenType.STRING, _MASK), (TokenType.EQ, "=")):
                yield Token(kind, text, token.line, token.col, token.start, token.end)
        else:
            yield token


def _regrouped(tree: exp.Expr) -> exp.Expr:
    if not tree.find(*_COMPARISONS):
        return tree
    holder = exp.Paren(this=tree)  # so that the root can be replaced too
    regroup_comparisons(list(tree.walk()))
    for node in reversed(list(holder.find_all(exp.EQ))):
        if isinstance(inner := node.left.unnest(), exp.EQ) and inner.right.is_string and inner.right.name == _MASK:
            node.replace(exp.NullSafeEQ(this=inner.left, expression=node.right))
    regrouped: exp.Expr = holder.this.pop()
    return regrouped


def _keep_escapes(tokens: list[Token], sql: str) -> Iterator[Token]:
    """sqlglot reads some escapes and doubled quotes unlike Spark, so a string that has any is kept as written."""
    for is_string, group in groupby(tokens, lambda token: token.token_type in _STRINGS):
        if not is_string:
            yield from group
            continue
        first, *rest = group
        end = rest[-1].end if rest else first.end
        written = sql[first.start : end + 1]
        if "\\" in written or rest or first.token_type is TokenType.RAW_STRING:
            yield Token(TokenType.RAW_STRING, written, first.line, first.col, first.start, end)
        else:
            yield first


def _demote_columns_named_values(tokens: list[Token]) -> None:
    """Older versions of sqlglot take VALUES for the keyword wherever it stands."""
    for token, following in pairwise(tokens):
        if token.token_type is TokenType.VALUES and following.token_type in _CANNOT_START_A_ROW:
            token.token_type = TokenType.VAR


def _mask_function_names(tokens: list[Token]) -> None:
    """A call of a function that sqlglot does not know stays `Anonymous`, with its own name and arguments."""
    for index, token in enumerate(tokens):
        if token.text.upper() in _KNOWN and _is_read_as_function(tokens, index):
            token.text += _MASK


def _is_read_as_function(tokens: list[Token], index: int) -> bool:
    name = tokens[index].text.upper()
    before = [token.token_type for token in tokens[max(index - 2, 0) : index]]
    after = [token.token_type for token in tokens[index + 1 : index + 3]]
    if tokens[index].token_type in (*_STRINGS, TokenType.CASE):
        return False
    if name == "IF" and (after[:1] == [TokenType.EXISTS] or after == [TokenType.NOT, TokenType.EXISTS]):
        return False
    if name == "REPLACE" and _ends_all_columns(before):
        return False
    return name in _KNOWN_WITHOUT_BRACKETS or after[:1] == [TokenType.L_PAREN]


def _ends_all_columns(kinds: list[TokenType]) -> bool:
    """Whether two tokens may end `*` or `* EXCEPT (...)`, after which REPLACE starts a clause."""
    return len(kinds) == 2 and (
        kinds[1] is TokenType.R_PAREN or (kinds[1] is TokenType.STAR and kinds[0] in _BEFORE_ALL_COLUMNS)
    )


def _mend(tree: exp.Expr) -> exp.Expr:
    # Children come first, so that a node is judged by their real names.
    for node in reversed(list(tree.walk())):
        for key, value in node.args.items():
            if isinstance(value, str) and _MASK in value:
                node.set(key, value.replace(_MASK, ""))
        if (mended := _replacement(node)) is not None:
            node.replace(mended)
            tree = mended if node is tree else tree
    return tree


def _replacement(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.RawString):
        return exp.Var(this=node.this)  # which prints its text untouched
    # Newer versions of sqlglot make the next two changes themselves. Every version must print the same text.
    if isinstance(node, exp.Extract) and node.name.upper() in ("DOW", "DAYOFWEEK"):
        return exp.DayOfWeek(this=exp.TsOrDsToDate(this=node.expression))
    if (
        isinstance(node, _COMPARISONS)
        and isinstance(node.parent, _BRACKET_A_COMPARISON)
        and node.arg_key != "expressions"
    ):
        return exp.Paren(this=node.copy())
    return None
