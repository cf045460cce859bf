"""Trains design 2 on random windows with JAX, and reports how long that took once it was compiled."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import orjson
from jax import Array, lax
from jax.flatten_util import ravel_pytree

_FEATURES, _LAYERS, _OUTPUTS, _BATCH = 14, 3, 6, 32
_LEARNING_RATE = 0.02

Weights = list[dict[str, Array]]
State = tuple[Array, Array, Array, Array]
"""The weights as one vector, Adam's two moments, and the number of updates."""


def _initial(key: Array, units: int) -> Weights:
    keys = iter(jax.random.split(key, 2 * _LAYERS + 1))

    def matrix(rows: int, columns: int) -> Array:
        return jax.random.uniform(next(keys), (rows, columns), minval=-1) / jnp.sqrt(units)

    layers = [
        {
            "input": matrix(units if layer else _FEATURES, 4 * units),
            "recurrent": matrix(units, 4 * units),
            "bias": jnp.zeros(4 * units),
            "slope": jnp.full(units, 0.25),
        }
        for layer in range(_LAYERS)
    ]
    return [*layers, {"input": matrix(units, _OUTPUTS), "bias": jnp.zeros(_OUTPUTS)}]


def _lstm(layer: dict[str, Array], inputs: Array) -> Array:
    def step(state: tuple[Array, Array], projected: Array) -> tuple[tuple[Array, Array], Array]:
        hidden, cell = state
        enter, forget, new, show = jnp.split(projected + hidden @ layer["recurrent"], 4, axis=1)
        cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(enter) * jnp.tanh(new)
        hidden = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return (hidden, cell), hidden

    zeros = jnp.zeros((_BATCH, len(layer["slope"])))
    # Unrolling the steps makes it slower.
    _, outputs = lax.scan(step, (zeros, zeros), inputs @ layer["input"] + layer["bias"])
    return jnp.where(outputs > 0, outputs, layer["slope"] * outputs)


def _loss(weights: Weights, windows: Array, targets: Array, dropout: Array) -> Array:
    values = _lstm(weights[0], windows.swapaxes(0, 1))
    for layer, mask in zip(weights[1:-1], dropout, strict=True):
        values = _lstm(layer, values * mask)
    outputs = values[-1] @ weights[-1]["input"] + weights[-1]["bias"]
    return jnp.sqrt(jnp.mean((outputs - targets) ** 2))


def _epoch(
    unravel: Callable[[Array], Weights], units: int, state: State, key: Array, windows: Array, targets: Array
) -> tuple[State, Array]:
    def update(state: State, batch: tuple[Array, Array]) -> tuple[State, Array]:
        (flat, first, second, count), (chosen, bits) = state, batch
        dropout = 2.0 * (bits[:, :, None] >> jnp.arange(_BATCH, dtype=jnp.uint32)[:, None] & 1)
        loss, gradients = jax.value_and_grad(_loss)(unravel(flat), windows[chosen], targets[chosen], dropout)
        gradient, count = ravel_pytree(gradients)[0], count + 1
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        change = first / (1 - 0.9**count) / (jnp.sqrt(second / (1 - 0.999**count)) + 1e-8)
        return (flat - _LEARNING_RATE * change, first, second, count), loss

    batches, (order_key, dropout_key) = len(windows) // _BATCH, jax.random.split(key)
    order = jax.random.permutation(order_key, len(windows))[: batches * _BATCH].reshape(batches, _BATCH)
    # At a dropout of a half, one random word decides a unit for the whole batch, a bit for each window.
    bits = jax.random.bits(dropout_key, (batches, _LAYERS - 1, windows.shape[1], units))
    state, losses = lax.scan(update, state, (order, bits))
    return state, losses.mean()


def main() -> None:
    parser = argparse.ArgumentParser(prog="peer.train_lstm")
    parser.add_argument("--windows", type=int, required=True)
    parser.add_argument("--steps", type=int, required=True, help="of a window")
    parser.add_argument("--units", type=int, required=True)
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--cache", required=True, help="a folder for compiled code")
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")  # type: ignore[no-untyped-call]
    jax.config.update("jax_compilation_cache_dir", options.cache)  # type: ignore[no-untyped-call]

    weights_key, windows_key, *keys = jax.random.split(jax.random.key(0), 2 + options.epochs)
    windows = jax.random.normal(windows_key, (options.windows, options.steps, _FEATURES))
    # Targets that can be learnt let the loss show that the training works.
    targets = windows[:, -1, :_OUTPUTS]
    flat, unravel = ravel_pytree(_initial(weights_key, options.units))
    state = (flat, jnp.zeros_like(flat), jnp.zeros_like(flat), jnp.zeros(()))
    epoch = jax.jit(partial(_epoch, unravel, options.units))
    epoch(state, keys[0], windows, targets)[1].block_until_ready()

    start, losses = time.perf_counter(), []
    for key in keys:
        state, loss = epoch(state, key, windows, targets)
        losses.append(float(loss))
    seconds = time.perf_counter() - start
    seen = options.windows // _BATCH * _BATCH * options.epochs
    print(orjson.dumps({"windows": seen, "seconds": seconds, "losses": losses}).decode())


if __name__ == "__main__":
    main()
