"""How each database spells names, values and conditions."""

import datetime as dt
import math
import sys
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Literal, NoReturn, TypeAlias

from attrs import frozen

from purecart.data.schema import EPOCH, MICROSECOND, Schema, Value, kind_of, to_number
from purecart.errors import ModelError
from purecart.export.wording import in_order, show
from purecart.limits import EXACT
from purecart.tree.questions import Oblique, Partition, Question, Threshold

Dialect: TypeAlias = Literal["standard", "sqlite", "duckdb", "postgresql"]

TYPES = {"date": "DATE", "datetime": "TIMESTAMP", "instant": "TIMESTAMP WITH TIME ZONE", "time": "TIME"}
TINY = 2.0**-600


def _is_close_call(digits: str, number: float) -> bool:
    """Whether the decimal for a float lies almost midway between it and the next."""
    (a, b), (c, d) = Decimal(digits).as_integer_ratio(), number.as_integer_ratio()
    p, q = (0.48 * math.ulp(number * (1 - 2**-53))).as_integer_ratio()
    return abs(a * d - c * b) * q > p * b * d  # |a/b − c/d| > p/q, far sooner than Fractions say it


@frozen
class Sql:
    """One dialect's syntax for one schema. `names` gives the columns that the database calls otherwise."""

    dialect: Dialect
    schema: Schema[object]
    names: Mapping[str, str]

    def refuse(self, what: str, cure: str) -> NoReturn:
        raise ModelError(f"the {self.dialect} dialect of SQL cannot say {what}: {cure}")

    def _quoted(self, text: str, mark: str) -> str:
        if "\0" in text or not (text.isascii() or text.encode(errors="replace").decode() == text):
            self.refuse(f"the text {text!r}", "rename it before training")
        return mark + text.replace(mark, mark * 2) + mark

    def name(self, feature: str) -> str:
        name = self.names.get(feature, feature)
        if not name:
            self.refuse("a column with an empty name", "give it one in columns=")
        # SQLite reads a double-quoted name as a string if the table has no such column.
        return self._quoted(name, "`" if self.dialect == "sqlite" else '"')

    def double(self, number: float) -> str:
        """A literal that the database reads as exactly this float, rather than as a decimal."""
        if math.isinf(number):
            self.refuse(f"the value {number}", "replace it before training")
        text = repr(float(number)).removesuffix(".0")
        if self.dialect == "postgresql":
            return f"{text}::float8"
        if self.dialect != "duckdb":
            # SQLite rounds twice as it reads, so it needs digits that are not close to the next float's.
            if 0 < abs(number) < TINY:
                return f"({self.double(number / TINY)} * {self.double(TINY)})"
            if _is_close_call(text, float(number)):
                text = f"{number:.18g}"
        return text.upper() if "e" in text else f"{text}E0"

    def literal(self, value: object) -> str:
        match value:
            case float():
                # A 64-bit integer would be rounded in a comparison with a double.
                return str(int(value)) if EXACT <= abs(value) < 2**64 else self.double(value)
            case str() if self.dialect == "postgresql" and "\\" in value:
                return "E" + self._quoted(value.replace("\\", "\\\\"), "'")  # right under any setting
            case str():
                return self._quoted(value, "'")
            case bool():
                return str(value).upper()
            case int():
                return str(int(value))
            case dt.timedelta():
                return self._interval(value)
        assert isinstance(value, dt.date | dt.time)
        return f"'{value}'" if self.dialect == "sqlite" else f"{TYPES[str(kind_of(value))]} '{value}'"

    def _interval(self, span: dt.timedelta) -> str:
        if self.dialect == "sqlite":
            self.refuse(f"the duration {show(span)}", "give durations as numbers before training")
        if self.dialect != "standard":
            return f"INTERVAL '{span // MICROSECOND} microseconds'"
        sign, days = "-" * (span < abs(span)), abs(span).days
        clock = (dt.datetime.min + abs(span) - dt.timedelta(days)).time()
        precision = f"({len(str(days))})" if days > 99 else ""
        return f"{sign}INTERVAL '{days} {clock}' DAY{precision} TO SECOND"

    def _ordered(self, name: str, question: Threshold) -> tuple[str, str]:
        """A column, by its quoted name, and a threshold, in forms that compare as the values do."""
        value = question.value
        if self.dialect != "sqlite" or not isinstance(value, dt.date | dt.time):
            return name, self.literal(value)
        # SQLite holds times as ISO text, and its own functions round them to milliseconds.
        if isinstance(value, dt.time):
            return name, f"'{value.isoformat('microseconds')}'"
        text = f"'{(EPOCH + int(to_number(value)) * MICROSECOND).isoformat(' ', 'microseconds')}'"
        if self.schema.column(question.feature).kind != "instant":
            return f"replace({name}, 'T', ' ')", text
        zone = f"ltrim(substr({name}, 20), '.0123456789')"
        fraction = f"substr({name}, 20, length({name}) - 19 - length({zone}))"
        return f"datetime(substr({name}, 1, 19) || {zone}) || {fraction}", text

    def _subject(self, question: Question) -> str:
        if not isinstance(question, Oblique):
            return self.name(question.feature)
        terms = zip(question.coefficients, map(self.name, question.features), strict=True)
        return f"({' + '.join(f'{self.double(c)} * CAST({name} AS DOUBLE PRECISION)' for c, name in terms)})"

    def _may_be_nan(self, question: Question) -> bool:
        if self.dialect == "sqlite":  # which stores NaN as NULL
            return False
        if isinstance(question, Oblique):
            return True
        column = self.schema.column(question.feature)
        return column.kind == "number" or any(type(v) in (int, float) for v in column.categories[:1])

    def _is_nan(self, subject: str) -> str:
        """DuckDB and PostgreSQL order NaN above all numbers, so it alone is positive with either sign."""
        tests = {"duckdb": f"isnan({subject})", "postgresql": f"{subject} = 'NaN'::float8"}
        return tests.get(self.dialect, f"({subject} > 0 AND 0E0 - {subject} > 0)")

    def _unless_nan(self, condition: str, question: Question) -> str:
        if not self._may_be_nan(question):
            return condition
        return f"{condition} AND NOT {self._is_nan(self._subject(question))}"

    def _among(self, question: Partition, values: Collection[Value], is_in: bool) -> str:
        column, name = self.schema.column(question.feature), self.name(question.feature)
        if self.dialect == "sqlite" and (kind := kind_of(column.categories[0])) in TYPES:
            if kind != "date":
                self.refuse(
                    f"the times in {column.name!r} as categories", "give them as text before training"
                )
            name = f"date({name})"
        listed = ", ".join(map(self.literal, in_order(values, column)))
        if len(values) == 1:
            return f"{name} {'=' if is_in else '<>'} {listed}"
        return f"{name} {'IN' if is_in else 'NOT IN'} ({listed})"

    def gives(self, question: Question, answer: int) -> str:
        if isinstance(question, Partition):
            return self._among(question, group, True) if (group := question.groups[answer]) else ""
        subject = self._subject(question)
        if question.value == math.inf:
            return "" if answer else self._unless_nan(f"{subject} IS NOT NULL", question)
        signs = ("<=", ">")
        if question.value == -math.inf:
            signs, limit = ("<", ">="), self.double(-sys.float_info.max)
        elif isinstance(question, Threshold):
            subject, limit = self._ordered(subject, question)
        else:
            limit = self.double(question.value)
        comparison = f"{subject} {signs[answer]} {limit}"
        if answer and self.dialect == "standard" and isinstance(question.value, Real) and question.value >= 0:
            return f"{comparison} AND 0E0 - {subject} < 0"  # a shorter way to leave out NaN
        return self._unless_nan(comparison, question) if answer else comparison

    def is_missing(self, question: Question) -> str:
        subject = self._subject(question)
        return f"{subject} IS NULL" + (f" OR {self._is_nan(subject)}" if self._may_be_nan(question) else "")

    def is_unseen(self, question: Partition) -> str:
        return self._unless_nan(
            self._among(question, frozenset[Value]().union(*question.groups), False), question
        )

    def either(self, conditions: Sequence[str]) -> str:
        return " OR ".join(conditions) or "1 = 0"

    def first(self, cases: Sequence[tuple[str, int]], otherwise: int, wanted: int) -> str:
        arms = " ".join(f"WHEN {condition} THEN {side}" for condition, side in cases)
        return f"CASE {arms} ELSE {otherwise} END = {wanted}"
