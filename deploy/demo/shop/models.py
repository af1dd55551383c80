from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Coupon:
    code: str
    kind: str  # percent, fixed or tiered
    value: int = 0
    tiers: dict[str, int] = field(default_factory=dict)


@dataclass
class Order:
    id: str
    tenant: str
    customer: Json
    payment: Json
    items: list[Json]
    coupon: Coupon | None
    gift_note: str = ""

    @classmethod
    def parse(cls, tenant: str, body: Json, coupons: dict[str, Coupon]) -> Order:
        return cls(
            body["id"],
            tenant,
            body["customer"],
            body["payment"],
            body["items"],
            coupons.get(body.get("coupon", "")),
            body.get("gift_note", ""),
        )
