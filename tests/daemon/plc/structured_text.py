"""Runs a function block of IEC 61131-3 Structured Text, as tree-sitter's grammar of the standard parses it.

It knows only what the manual's example uses, and is stricter than most PLCs: types never mix or convert unasked, bit
strings have no arithmetic, numbers have no bit operations, and an overflow is an error.
"""

import operator
from typing import NamedTuple

import tree_sitter
import tree_sitter_iec61131_3_st

RANGES = {
    "INT": range(-(2**15), 2**15),
    "DINT": range(-(2**31), 2**31),
    "UINT": range(2**16),
    "UDINT": range(2**32),
    "WORD": range(2**16),
    "DWORD": range(2**32),
}
BIT_STRINGS = "BOOL", "WORD", "DWORD"
COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, ">": operator.gt}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "MOD": operator.mod}
LOGIC = {"AND": operator.and_, "OR": operator.or_}


class Value(NamedTuple):
    type: str | None  # None for an integer literal
    value: object


def typed(kind, value):
    assert kind not in RANGES or value in RANGES[kind], f"{value} overflows {kind}"
    return Value(kind, value)


def common_type(left, right):
    assert left.type == right.type or (None in (left.type, right.type) and (left.type or right.type) in RANGES)
    return left.type or right.type


def text(node):
    return node.text.decode()


def parts(node):
    return [child for child in node.named_children if child.type != "comment"]


class OnDelay:
    """The standard's TON."""

    def __init__(self):
        self.started, self.Q = None, False

    def __call__(self, now, IN, PT):
        assert (IN.type, PT.type) == ("BOOL", "TIME")
        self.started = (now if self.started is None else self.started) if IN.value else None
        self.Q = IN.value and now - self.started >= PT.value


class FunctionBlock:
    """`values` holds the variables by name. An array is a dict by index, and a time is in ms."""

    def __init__(self, source):
        tree = tree_sitter.Parser(tree_sitter.Language(tree_sitter_iec61131_3_st.language())).parse(source.encode())
        assert not tree.root_node.has_error, "a syntax error"
        [block] = parts(tree.root_node)
        self.types, self.values, self.executed = {}, {}, set()
        self.body = block.children_by_field_name("body")
        for section in (child for child in parts(block) if child.type.startswith("var_")):
            for declaration in parts(section):
                self.declare(declaration)

    def declare(self, node):
        kind, initial = node.child_by_field_name("type"), node.child_by_field_name("initial_value")
        for name in (text(each) for each in node.children_by_field_name("names") if each.is_named):
            assert name.upper() not in map(str.upper, self.types), "names ignore case"
            if kind.type == "array_type":
                low, high = (int(text(bound)) for bound in parts(kind.child_by_field_name("range")))
                self.types[name] = text(kind.child_by_field_name("element_type"))
                self.values[name] = dict.fromkeys(range(low, high + 1), 0)
            else:
                self.types[name] = text(kind)
                self.values[name] = OnDelay() if text(kind) == "TON" else self.evaluate(initial).value if initial else 0

    def scan(self, now, **inputs):
        self.now = now
        self.values |= inputs
        self.run(self.body)

    def assignments(self, node=None):
        """The places of all assignments, to compare with `executed`."""
        nodes = self.body if node is None else node.named_children
        own = {each.start_byte for each in nodes if each.type == "assignment_statement"}
        return own.union(*map(self.assignments, nodes))

    def run(self, statements):
        for node in statements:
            field = node.child_by_field_name
            if node.type == "assignment_statement":
                self.executed.add(node.start_byte)
                holder, key, kind = self.place(field("left"))
                value = self.evaluate(field("right"))
                holder[key] = typed(common_type(Value(kind, None), value), value.value).value
            elif node.type == "if_statement":
                branches = [(node, "consequence"), *((each, "body") for each in parts(node) if "clause" in each.type)]
                for branch, body in branches:
                    condition = self.evaluate(branch.child_by_field_name("condition"))
                    assert condition.type == "BOOL"
                    if condition.value:
                        self.run(branch.children_by_field_name(body))
                        break
            elif node.type == "for_statement":
                holder, key, kind = self.place(field("control"))
                first, last = (self.evaluate(field(name)) for name in ("start", "end"))
                assert common_type(first, last) == kind and not field("step")
                for holder[key] in range(first.value, last.value + 1):
                    self.run(node.children_by_field_name("body"))
            elif node.type == "invocation_statement":
                name, arguments = parts(parts(node)[0])
                named = {text(parts(each)[0]): self.evaluate(parts(each)[1]) for each in parts(arguments)}
                self.values[text(name)](self.now, **named)
            else:
                assert node.type in ("empty_statement", "comment"), node.type

    def place(self, node):
        if node.type == "identifier":
            return self.values, text(node), self.types[text(node)]
        name, index = text(parts(node)[0]), self.evaluate(parts(node)[1])
        assert index.type not in BIT_STRINGS and index.value in self.values[name]
        return self.values[name], index.value, self.types[name]

    def evaluate(self, node):
        match node.type:
            case "identifier" | "index_expression":
                holder, key, kind = self.place(node)
                return Value(kind, holder[key])
            case "integer_literal":
                base, _, digits = text(node).rpartition("#")
                return Value(None, int(digits, int(base or 10)))
            case "boolean_literal":
                return Value("BOOL", text(node) == "TRUE")
            case "time_literal":
                amount = text(node).removeprefix("T#")
                return Value("TIME", int(amount[:-2]) if amount.endswith("ms") else 1000 * int(amount[:-1]))
            case "parenthesized_expression":
                return self.evaluate(parts(node)[0])
            case "member_access_expression":
                return Value("BOOL", getattr(self.values[text(parts(node)[0])], text(parts(node)[1])))
            case "unary_expression":
                operand = self.evaluate(parts(node)[0])
                assert text(node).startswith("NOT") and operand.type == "BOOL"
                return Value("BOOL", not operand.value)
            case "binary_expression":
                return self.combine(node)
            case "call_expression":
                return self.call(text(parts(node)[0]), *map(self.evaluate, parts(parts(node)[1])))
        raise AssertionError(node.type)

    def combine(self, node):
        left, right = parts(node)
        sign = node.text[left.end_byte - node.start_byte : right.start_byte - node.start_byte].decode().strip()
        left, right = self.evaluate(left), self.evaluate(right)
        kind = common_type(left, right)
        if sign in COMPARISONS:
            return Value("BOOL", COMPARISONS[sign](left.value, right.value))
        assert (sign in LOGIC) == (kind in BIT_STRINGS), f"{sign} on {kind}"
        assert sign != "MOD" or left.value >= 0  # PLCs differ below 0
        return typed(kind, (LOGIC | ARITHMETIC)[sign](left.value, right.value))

    def call(self, name, first, second=None):
        if name == "MIN":
            return Value(common_type(first, second), min(first.value, second.value))
        if name in ("SHL", "SHR"):
            assert first.type in BIT_STRINGS
            return typed(first.type, first.value << second.value if name == "SHL" else first.value >> second.value)
        source, target = name.split("_TO_")
        assert first.type == source, name
        return typed(target, first.value)
