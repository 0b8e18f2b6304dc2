"""The eigen node's body: the matrix logarithm from standard ONNX operators, in float64.

The logarithm. Scale A to X with eigenvalues in (0, 1], and let E = I − X. Then
X⁻¹ = (I + E)(I + E²)(I + E⁴)…, so log X = −Σ log(I + E^(2^k)). Every term has its eigenvalues
in [1, 2], where a short polynomial is accurate. It takes about log₂(condition number) + 5 terms.

The floor. With B = A − floor·I, max(A, floor) = floor·I + (B + B·sign(B)) / 2, and Newton–Schulz
steps find the sign. Eigenvalues that they leave undecided are too near the floor to matter.
"""

import numpy as np
import onnx
from numpy.polynomial import Polynomial

from handcue.runtime.eigen import DOMAIN, OPERATOR

OPSET = 18
RECTIFIER = "ReEig"

# A fast step multiplies small eigenvalues by 2.4 and keeps large ones within [0.35, 1]: 36 of them
# reach 1e-14 of the norm. Eight plain steps then take [0.35, 1] to 1 within rounding.
_FAST_SIGN_STEPS = 36
_FAST_SIGN_GAIN = 1.6
_PLAIN_SIGN_STEPS = 8
# Enough for any condition number that float64 can hold. The loop ends when E has vanished.
_MAX_LOG_TERMS = 60


def log_function(floor_binds: bool) -> onnx.FunctionProto:
    """The function `handcue.LogEig`, float32 (..., n, n) to the same.

    With `floor_binds` false the floor is left out, and a matrix must be positive definite.
    """
    floor = _floor() if floor_binds else "definite = Identity(given)"
    return _function(OPERATOR, floor + _logarithm(), "logarithm")


def rectifier_function() -> onnx.FunctionProto:
    """The function `handcue.ReEig`, which is the floor alone."""
    return _function(RECTIFIER, _floor(), "definite")


def _function(name: str, body: str, result: str) -> onnx.FunctionProto:
    """`body` takes the matrices `given` (count, n, n) to its `result`."""
    return onnx.parser.parse_function(f"""
        <domain: "{DOMAIN}", opset_import: ["": {OPSET}]>
        {name} <floor> (matrices) => (logs) {{
            {_constants(half=0.5)}
            matrix_axes = Constant <value_ints = [-2, -1]> ()
            yes = Constant <value = bool {{1}}> ()
            shape = Shape(matrices)
            square = Shape <start = -2> (matrices)
            any_count = Constant <value_ints = [-1]> ()
            stack_shape = Concat <axis = 0> (any_count, square)
            stack = Reshape(matrices, stack_shape)
            given = Cast <to = 11> (stack)
            zeros = ConstantOfShape(square)
            identity = EyeLike <dtype = 11> (zeros)
            {body}
            rounded = Cast <to = 1> ({result})
            logs = Reshape(rounded, shape)
        }}
    """)


def _floor() -> str:
    """`given` to `definite`."""
    return f"""
        floor32 = Constant <value_float: float = @floor> ()
        floor64 = Cast <to = 11> (floor32)
        floors = Mul(identity, floor64)
        excess = Sub(given, floors)
        {_norm("excess")}
        excess_bound = Add(excess_norm, floor64)
        scaled_excess = Div(excess, excess_bound)
        {_sign_steps("scaled_excess", "rough_sign", _FAST_SIGN_STEPS, _FAST_SIGN_GAIN)}
        {_sign_steps("rough_sign", "sign", _PLAIN_SIGN_STEPS, 1.0)}
        magnitude = MatMul(excess, sign)
        doubled = Add(excess, magnitude)
        kept = Mul(doubled, half)
        definite = Add(kept, floors)
    """


def _sign_steps(source: str, name: str, n_steps: int, gain: float) -> str:
    """X ← gX (3I − g²XᵀX) / 2. The transpose keeps rounding errors from growing without bound."""
    return f"""
        {_constants(**{f"{name}_linear": 1.5 * gain, f"{name}_cubic": -0.5 * gain**3})}
        {name}_diagonal = Mul(identity, {name}_linear)
        {name}_steps = Constant <value_int = {n_steps}> ()
        {name} = Loop({name}_steps, yes, {source}) <
            body = {name}_step (int64 index, bool going, double[?,?,?] x)
                => (bool go_on, double[?,?,?] next) {{
                go_on = Identity(going)
                transposed = Transpose <perm = [0, 2, 1]> (x)
                gram = MatMul(transposed, x)
                weighted = Mul(gram, {name}_cubic)
                factor = Add(weighted, {name}_diagonal)
                next = MatMul(x, factor)
            }}
        >
    """


def _logarithm() -> str:
    """`definite` to `logarithm`."""
    coefficients = {f"c{power}": value for power, value in enumerate(_log1p_coefficients(), 1)}
    pairs = "\n".join(
        f"""odd{power} = Mul(e, c{power})
            even{power} = Mul(squared, c{power + 1})
            pair{power} = Add(odd{power}, even{power})"""
        for power in (1, 3, 5)
    )
    return f"""
        {_constants(vanished=1e-10, **coefficients)}
        max_terms = Constant <value_int = {_MAX_LOG_TERMS}> ()
        {_norm("definite")}
        scaled = Div(definite, definite_norm)
        first = Sub(identity, scaled)
        log_norm = Log(definite_norm)
        log_scale = Mul(identity, log_norm)
        last, logarithm = Loop(max_terms, yes, first, log_scale) <
            body = log_term (int64 index, bool going, double[?,?,?] e, double[?,?,?] total)
                => (bool go_on, double[?,?,?] squared, double[?,?,?] next_total) {{
                squared = MatMul(e, e)
                {pairs}
                tail5 = MatMul(squared, pair5)
                from3 = Add(pair3, tail5)
                tail3 = MatMul(squared, from3)
                term = Add(pair1, tail3)
                next_total = Sub(total, term)
                remainder = ReduceL1(squared, matrix_axes)
                unfinished = Greater(remainder, vanished)
                flags = Cast <to = 1> (unfinished)
                n_unfinished = ReduceSum <keepdims = 0> (flags)
                go_on = Cast <to = 9> (n_unfinished)
            }}
        >
    """


def _log1p_coefficients() -> list[float]:
    """c₁…c₆ of log(1 + e) on [0, 1], within 3e-6. Exact at 0 and 1, where most terms lie."""
    nodes = (1 - np.cos(np.linspace(0, np.pi, 7))) / 2
    return Polynomial.fit(nodes, np.log1p(nodes), 6).convert().coef[1:].tolist()


def _norm(name: str) -> str:
    """The Frobenius norm, which no eigenvalue exceeds."""
    return f"""
        {name}_squares = ReduceSumSquare({name}, matrix_axes)
        {name}_norm = Sqrt({name}_squares)
    """


def _constants(**values: float) -> str:
    return "\n".join(
        f"{name} = Constant <value = double {{{value:.12e}}}> ()" for name, value in values.items()
    )
