"""The names that Spark gives to columns with no alias, such as `count(1)`. Dashboards do refer to them."""

from sqlglot import exp

from .datatypes import declared_type
from .functions.conversions import CAST_FUNCTIONS

OPERATORS: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
    exp.DPipe: "||",
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "<=>",
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.BitwiseXor: "^",
    exp.BitwiseLeftShift: "shiftleft",
    exp.BitwiseRightShift: "shiftright",
}

_CAPITALIZED = ("ceil", "floor", "sqrt", "exp", "pow", "power", "log10", "log2", "sign")
# Defaults that Spark prints, by the function's name and how many arguments were given.
_DEFAULTS = {
    ("round", 1): "0",
    ("bround", 1): "0",
    ("percentile", 2): "1",
    ("percentile_approx", 2): "10000",
    ("approx_percentile", 2): "10000",
    ("substring", 2): "2147483647",
    ("split", 2): "-1",
    ("regexp_extract", 2): "1",
    ("months_between", 2): "true",
    ("from_unixtime", 1): "yyyy-MM-dd HH:mm:ss",
    ("unix_timestamp", 1): "yyyy-MM-dd HH:mm:ss",
}


def column_name(node: exp.Expr) -> str:
    if isinstance(node, exp.Alias):
        return node.alias
    inner = node
    while isinstance(inner, exp.Paren | exp.Cast) or _is_cast_function(inner):
        inner = inner.expressions[0] if isinstance(inner, exp.Anonymous) else inner.this
    is_field = isinstance(inner, exp.Dot) and not isinstance(inner.this, exp.Anonymous | exp.Bracket)
    return inner.name if is_field or isinstance(inner, exp.Column) else _printed(node)


def _is_cast_function(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in CAST_FUNCTIONS and len(node.expressions) == 1


def _printed(node: exp.Expr) -> str:
    match node:
        case exp.Column() | exp.Literal():
            return node.name
        case exp.Boolean():
            return str(node.this).lower()
        case exp.Paren():
            return _printed(node.this)
        case exp.Neg():
            return f"-{node.this.name}" if node.this.is_number else f"(- {_printed(node.this)})"
        case exp.Cast() if node.meta.get("literal"):
            return (
                f"{declared_type(node.to)}".upper() + f" '{node.this.name}'" if node.this.is_string else node.this.name
            )
        case exp.Cast():
            verb = "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST"
            return f"{verb}({_printed(node.this)} AS {str(declared_type(node.to)).upper()})"
        case exp.Anonymous():
            return _call(node.name.lower(), node.expressions)
        case exp.Substring():
            return _call("substring", [node.args[part] for part in ("this", "start", "length") if node.args.get(part)])
        case exp.Distinct():
            return f"DISTINCT {_all(node.expressions)}"
        case exp.Filter():
            return f"{_printed(node.this)} FILTER (WHERE {_printed(node.expression.this)})"
        case exp.Case():
            return _case(node)
        case exp.Extract():
            return f"extract({node.name.lower()} FROM {_printed(node.expression)})"
        case exp.Dot():
            return f"{_printed(node.this)}.{node.name}"
        case exp.Bracket():
            return f"{_printed(node.this)}[{_all(node.expressions)}]"
        case exp.JSONExtract() if isinstance(node.expression, exp.JSONPath):
            return str(node.expression.expressions[-1].this)
        case exp.Subquery():
            return "scalarsubquery()"
    return _operation(node) or node.sql("databricks", comments=False)


def _operation(node: exp.Expr) -> str | None:
    match node:
        case exp.Not(this=exp.Is(expression=exp.Null()) as test):
            return f"({_printed(test.this)} IS NOT NULL)"
        case exp.Is(expression=exp.Null()):
            return f"({_printed(node.this)} IS NULL)"
        case exp.Not():
            return f"(NOT {_printed(node.this)})"
        case exp.NEQ():
            return f"(NOT ({_printed(node.left)} = {_printed(node.right)}))"
        case exp.DPipe():
            return _call("concat", [node.left, node.right])
        case exp.Like():
            return f"{_printed(node.left)} LIKE {_printed(node.right)}"
        case exp.In() if node.expressions:
            return f"({_printed(node.this)} IN ({_all(node.expressions)}))"
        case exp.Between():
            return _call("between", [node.this, node.args["low"], node.args["high"]])
        case exp.Binary() if type(node) in OPERATORS or isinstance(node, exp.Connector):
            return f"({_printed(node.left)} {OPERATORS.get(type(node), node.key.upper())} {_printed(node.right)})"
    return None


def _call(name: str, arguments: list[exp.Expr]) -> str:
    if name == "count" and arguments and isinstance(arguments[0], exp.Star):
        return "count(1)"
    if name == "if":
        return f"(IF({_all(arguments)}))"
    default = _DEFAULTS.get((name, len(arguments)))
    return f"{name.upper() if name in _CAPITALIZED else name}({_all(arguments)}{f', {default}' if default else ''})"


def _case(node: exp.Case) -> str:
    words = ["CASE"]
    for branch in node.args["ifs"]:
        test = f"({_printed(node.this)} = {_printed(branch.this)})" if node.this else _printed(branch.this)
        words.append(f"WHEN {test} THEN {_printed(branch.args['true'])}")
    if default := node.args.get("default"):
        words.append(f"ELSE {_printed(default)}")
    return " ".join([*words, "END"])


def _all(nodes: list[exp.Expr]) -> str:
    return ", ".join(map(_printed, nodes))
