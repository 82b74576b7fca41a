"""Writing a script's temporary SQL functions out where they are called."""

from dataclasses import dataclass

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dashboard_monitor.errors import UnsupportedError
from dashboard_monitor.sql.syntax import Replacement, calls, show, splice, text_of, tokenize, word


@dataclass(frozen=True)
class TemporaryFunction:
    name: str
    parameter_types: dict[str, str]
    return_type: str | None
    body: str


def read_function(sql: str, create: exp.Create) -> TemporaryFunction:
    name, returns = create.this.this.name.upper(), create.find(exp.ReturnsProperty)
    if not isinstance(create.expression, exp.Return) or create.expression.find(exp.Query, exp.Lambda):
        raise UnsupportedError(f"the temporary function {name} is not a plain SQL expression")
    tokens = tokenize(sql)
    body = next(tokens[index + 1 :] for index, token in enumerate(tokens) if word(token) == "RETURN")
    types = {given.name.lower(): show(given.args["kind"]) for given in create.this.expressions}
    return TemporaryFunction(name, types, show(returns.this) if returns else None, text_of(sql, body))


def inline(sql: str, function: TemporaryFunction) -> str:
    edits = []
    for found in calls(tokenize(sql), [function.name]):
        if len(found.arguments) != len(function.parameter_types):
            raise UnsupportedError(f"{function.name} is called without exactly its declared arguments")
        values = {
            name: f"CAST({inline(text_of(sql, argument), function)} AS {sql_type})"
            for (name, sql_type), argument in zip(function.parameter_types.items(), found.arguments, strict=True)
        }
        body = _substitute(function.body, values)
        edits.append(
            Replacement(
                found.start,
                found.end,
                f"CAST({body} AS {function.return_type})" if function.return_type else f"({body})",
            )
        )
    return splice(sql, edits)


def _substitute(body: str, values: dict[str, str]) -> str:
    tokens = tokenize(body)
    kinds = [None, *(token.token_type for token in tokens), None]
    return splice(
        body,
        (
            Replacement(token.start, token.end, values[token.text.lower()])
            for before, token, after in zip(kinds, tokens, kinds[2:], strict=False)
            if token.text.lower() in values
            and token.token_type is not TokenType.STRING
            and before not in (TokenType.DOT, TokenType.ALIAS)
            and after is not TokenType.L_PAREN
        ),
    )
