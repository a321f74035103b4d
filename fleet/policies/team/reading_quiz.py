"""Texts of known meaning, on which a driver tests its model before it trusts the model's readings.

None of them is among the phrasings from which markets are generated and readers are trained.
"""

from fleet.domain.notes import NoteEffect, Property

NOTE_QUIZ = {
    "Receiver keeps trucks waiting about 5 hours": NoteEffect(minutes=300),
    "到仓库后还要排队等待3小时": NoteEffect(minutes=180),
    "Cannot be unloaded before the following morning": NoteEffect(minutes=600),
    "司机需要自己卸货，另付进场费80元，不报销": NoteEffect(minutes=120, cost=80),
    "Driver pays a 140 unloading fee, not reimbursed": NoteEffect(cost=140),
    "运费中扣除服务费60元，订单可能会取消": NoteEffect(cost=60, cancellation=0.3),
    "Gate 2, entry costs the driver 90. Crates of drinking glasses": NoteEffect(
        cost=90, properties=("fragile",)
    ),
    "This shipper very often cancels when the truck arrives": NoteEffect(cancellation=0.6),
    "货物有很重的臭味，发货方也许会撤单": NoteEffect(cancellation=0.3, properties=("smelly",)),
    "Drums of flammable fuel, the order might be cancelled": NoteEffect(
        cancellation=0.3, properties=("hazardous",)
    ),
    "散装煤灰，粉尘很多": NoteEffect(properties=("dirty",)),
    "There is no waiting at either end": NoteEffect(),
    "装卸费120元已由货主支付": NoteEffect(),
    "Please phone the office 40 minutes before you arrive": NoteEffect(),
    "纸箱装的衣服，没有气味，不怕碰": NoteEffect(),
    "The order is confirmed and the goods are not hazardous": NoteEffect(),
}
PREFERENCE_QUIZ: dict[str, tuple[Property, ...]] = {
    "I turn down cargo that breaks at the first bump": ("fragile",),
    "气味难闻的货物我都不装": ("smelly",),
    "Don't give me loads that cover the trailer in mud or dust": ("dirty",),
    "容易起火爆炸的货物我不运": ("hazardous",),
    "I want to finish work before dinner": (),
    "我不喜欢走收费的大桥": (),
}
