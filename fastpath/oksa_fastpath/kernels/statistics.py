"""Centiles, LBP bins and gradients of each block."""

from collections.abc import Sequence

import numpy as np

NEIGHBOURS = (0, 0), (0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1), (2, 2)


def _mirror(index: np.ndarray | int, length: np.ndarray | int) -> np.ndarray:
    folded = np.mod(index, 2 * length)
    return np.minimum(folded, 2 * length - 1 - folded)


class BlockStatistics:
    def __init__(
        self,
        block: int,
        channels: int,
        centiles: Sequence[tuple[int, float]],
        lbp_codes: Sequence[int] = (),
        gradients: bool = False,
    ) -> None:
        self.block, self.centiles, self.codes, self.gradients = block, centiles, list(lbp_codes), gradients
        self.lookahead = 1 if self.codes else 0
        colours = ["grey"] if channels == 1 else ["red", "green", "blue"]
        self.names = [f"{colours[channel]} {100 * share:.3g} %" for channel, share in centiles]
        self.names += [f"LBP {code}" for code in lbp_codes]
        self.names += ["gradient across", "gradient along"] if gradients else []

    def measure(self, pixels: np.ndarray, spans: np.ndarray, first: int, last: int, out: np.ndarray) -> None:
        block, columns, area = self.block, out.shape[1], self.block**2
        for row in range(first, last):
            top, found = row * block, out[row - first, :, : len(self.names)]
            found[:] = 0
            on = [y for y in range(top - 1, top + block + 1) if 0 <= y < len(pixels) and spans[y, 1] > spans[y, 0]]
            piece = [y for y in on if top <= y < top + block]
            if not piece:
                continue
            ys = []
            for y in range(top, top + block):
                seen = sum(p <= y for p in piece)
                ys.append(
                    piece[_mirror(seen - 1 + y - piece[seen - 1], seen) if seen else _mirror(y - piece[0], len(piece))]
                )
            end = top + block
            ys = [
                top - 1 if top - 1 in on and top in on else ys[0],
                *ys,
                end if end in on and end - 1 in on else ys[-1],
            ]
            left, right = spans[ys, :1], spans[ys, 1:]
            band = pixels[
                np.array(ys)[:, None], left + _mirror(np.arange(-1, columns * block + 1) - left, right - left)
            ]

            def cut(plane: np.ndarray) -> np.ndarray:
                return plane.reshape(block, columns, block).swapaxes(0, 1).reshape(columns, area)

            ordered = [np.sort(cut(band[1:-1, 1:-1, c]).astype(np.uint16)) for c in range(band.shape[2])]
            values = [ordered[channel][:, min(int(share * area), area - 1)] for channel, share in self.centiles]
            if self.codes:
                red = band[..., 0]
                shifted = [red[y : y + block, x : x + columns * block] for y, x in NEIGHBOURS]
                codes = cut(sum((s >= red[1:-1, 1:-1]).view(np.uint8) << bit for bit, s in enumerate(shifted)))
                values += [(codes == code).mean(1) for code in self.codes]
            if self.gradients:
                green = band[..., band.shape[2] // 2].astype(np.int16)
                values += [cut(abs(green[1:-1, 1:-1] - g)).mean(1) for g in (green[1:-1, :-2], green[:-2, 1:-1])]
            found[:] = np.stack(values, 1)
