"""The manual's rules, word for word and slowly, on plain tables. It shares only the reading of amounts with Oksa."""

import math
from collections import defaultdict
from functools import cache
from types import SimpleNamespace

from oksa_fastpath.grading.amounts import parse_amount
from tests.fastpath.grading.pieces import gap

SLACK = 1e-6


class Oracle:
    def __init__(self, rules, faces, knots):
        self.rules, self.faces = rules, faces
        self.wide = [n for n, face in enumerate(faces) if face.side not in ("left", "right")]
        self.edges = [n for n in range(len(faces)) if n not in self.wide]
        self.measured = {"width": max(faces[n].width_mm for n in self.wide)}
        self.measured["thickness"] = max(faces[n].width_mm for n in self.edges)
        self.nominal, self.widths, self.off_size = dict(self.measured), [face.width_mm for face in faces], False
        for size, key, numbers in ("width", "widths_mm", self.wide), ("thickness", "thicknesses_mm", self.edges):
            if listed := rules.get("nominal", {}).get(key):
                self.nominal[size] = min(listed, key=lambda each, size=size: abs(each - self.measured[size]))
                self.off_size |= abs(self.nominal[size] - self.measured[size]) > rules["nominal"]["tolerance_mm"]
                for number in numbers:
                    self.widths[number] = self.nominal[size]
        self.defects = [each for each in self._defects(knots) if not self._ignored(each)]

    def _defects(self, knots):
        placed = [(number, defect) for number, face in enumerate(self.faces) for defect in face.defects]
        for index, (number, defect) in enumerate(placed):
            x, y, width, length = defect.bbox_mm
            is_knot = defect.class_name in self.rules.get("knot_classes", ())
            size = (width + length) / 2 if is_knot else max(width, length)
            knot = next((each for each in knots if index in each.defects), None)
            sizes = {"width": width, "length": length, "size": size, "area": defect.area_mm2}
            yield SimpleNamespace(name=defect.class_name, face=number, x=x, y=y, end=y + length, knot=knot, **sizes)

    def _ignored(self, defect):
        return any(defect.name in each["classes"] and defect.size < each["below_mm"] for each in self.rules["ignore"])

    def holds(self, grade, start, length):
        """Whether the stretch holds all limits of the grade."""
        if grade is self.rules["grade"][-1]:
            return True
        rows = [row | {"max": row["max"][grade["name"]]} for row in self.rules["limit"]]
        limits = [limit for limit in grade["limit"] + rows if self._applies(limit)]
        inside = [each for each in self.defects if each.y < start + length and each.end > start]
        listed = {*grade["allow"], *(name for limit in limits for name in limit.get("classes", ()))}
        confining = {"classes", "zone", "faces", "within_mm", "joined"}
        lists_all = any(not (confining & set(limit) or limit["measure"].startswith("piece")) for limit in limits)
        if self.off_size or (not lists_all and any(each.name not in listed for each in inside)):
            return False
        return any(all(self._holds(limit, start, length, best) for limit in limits) for best in self.wide)

    def _applies(self, limit):
        return all(low <= self.nominal[key[:-3]] <= high for key, (low, high) in limit.get("when", {}).items())

    def _amount(self, written, numbers, length):
        offset, factor, basis = parse_amount(written)
        widths = [self.widths[number] for number in numbers]
        bases = {None: 0, "width": max(widths), "length": length, "area": sum(widths) * length}
        return max(0, offset + factor * (self.nominal["thickness"] if basis == "thickness" else bases[basis]))

    def _holds(self, limit, start, length, best):
        kind, _, quantity = limit["measure"].partition("_")
        if kind == "piece":
            size = length if quantity == "length" else self.measured[quantity]
            low, high = (self._amount(limit.get(*key), self.wide, length) for key in (("min", 0), ("max", "any")))
            return low - SLACK <= size <= high + SLACK
        named = {"best": [best], "worst": self.wide, "wide": self.wide, "edges": self.edges}
        for number, face in enumerate(self.faces):
            named[number + 1] = named[face.side] = [number]
        numbers = sorted({each for name in limit.get("faces", ()) for each in named[name]} or range(len(self.faces)))
        together = kind in ("count", "sum") and not limit.get("per_face") and limit.get("faces") != ["worst"]
        sets = [numbers] if together else [[number] for number in numbers]
        return all(self._holds_on(limit, faces, start, length) for faces in sets)

    def _holds_on(self, limit, numbers, start, length):
        kind, _, quantity = limit["measure"].partition("_")
        window = self._amount(limit["window_mm"], numbers, 0) if "window_mm" in limit else math.inf
        showings = defaultdict(list)  # A count takes a joined knot as one defect that covers them all.
        for each in self.defects:
            if each.face in numbers and self._is_meant(limit, each, length):
                showings[id(each.knot if kind == "count" and each.knot else each)].append(each)
        boxes = []  # cut short at the part's ends
        for same in showings.values():
            y, end = min(each.y for each in same), max(each.end for each in same)
            top, bottom = max(y, start), min(end, start + length)
            zones = (self._in_zone(limit, "ends", each, y - start, end - start, length, length) for each in same)
            if top < bottom and any(zones):
                weight = bottom - top if quantity == "length" else getattr(same[0], quantity, 1)
                boxes.append(((same[0].x, top, same[0].width, bottom - top), weight))

        if kind == "largest":
            sums = [weight for _, weight in boxes]
        elif kind == "cluster":
            sums = [sum(gap(a, b) <= limit["within_mm"] for b, _ in boxes) for a, _ in boxes]
        elif window < math.inf:
            tops = [box[1] + 1e-3 - window for box, _ in boxes]  # of the windows that just reach a defect
            sums = [sum(w for (_, y, _, long), w in boxes if y < top + window and y + long > top) for top in tops]
        else:
            sums = [sum(weight for _, weight in boxes)]
        return max(sums, default=0) <= self._amount(limit["max"], numbers, min(length, window)) + SLACK

    def _is_meant(self, limit, defect, length):
        if defect.name not in limit.get("classes", [defect.name]):
            return False
        if "joined" in limit and not getattr(defect.knot, limit["joined"], False):
            return False
        if "over_mm" in limit and defect.size <= self._amount(limit["over_mm"], [defect.face], length) + SLACK:
            return False
        width = self.faces[defect.face].width_mm
        return self._in_zone(limit, "edges", defect, defect.x, defect.x + defect.width, width, length)

    def _in_zone(self, limit, direction, defect, low, high, extent, length):
        if not limit.get("zone", "").endswith(direction):
            return True
        depth = self._amount(limit["zone_mm"], [defect.face], length)
        if limit["zone"].startswith("between"):
            return low < extent - depth and high > depth and depth < extent - depth
        return low < depth or high > extent - depth

    def price(self, grade, length):
        prices = grade.get("price_per_m", grade.get("price_per_m3", 0))
        price = prices.get(str(length), 0) if isinstance(prices, dict) else prices
        section = self.nominal["width"] * self.nominal["thickness"] / 1e6 if "price_per_m3" in grade else 1
        return price * section * length / 1000

    def best_value(self):
        """Try every start, length and grade for every part."""
        cut = self.rules["cut"]
        end = min(face.length_mm for face in self.faces) - cut["end_trim_mm"]

        @cache
        def value(start, length):
            return max((self.price(g, length) for g in self.rules["grade"] if self.holds(g, start, length)), default=0)

        @cache
        def best(start, parts):
            if not parts or start > end:
                return 0
            sold = [
                value(start, length) + best(math.ceil(start + length + cut["kerf_mm"]), parts - 1)
                for length in cut["lengths_mm"]
                if start + length <= end
            ]
            return max([best(start + 1, parts), *sold])

        return best(math.ceil(cut["end_trim_mm"]), cut["max_parts"])
