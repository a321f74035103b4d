#!/usr/bin/env bash
# Records what release 0.1.0 (commit 1420836) stores, and the digests of scenarios.txt, into the working
# directory. Put that release's `fleet` and `python` on PATH. Runs store their working directory, so use
# one with a neutral name, such as /example.
set -euo pipefail
scenarios=$(dirname "$(realpath "$0")")/scenarios.txt
export FLEET_CACHE=$PWD/cache
cp "$(python -c 'import sims; print(sims.__path__[0])')/../docs/api.md" api.md

fleet generate days=4 cargo.per_day=500 seed=5 cargo_out=cargo.csv.gz drivers.count=6 drivers_out=drivers.yaml
files=(cargo.path=cargo.csv.gz drivers.path=drivers.yaml engine=inline)

# The mock server ranks options by their letter, and gives one fixed lesson.
python -c '
import threading
from fleet.model.scripted import first_allowed
from fleet.model.stand_in import standing_in

def answer(request):
    is_coach = "coach" in request["messages"][0]["content"][:40]
    return {"lesson": "Prefer the load with the highest worth."} if is_coach else first_allowed(request)

with standing_in(answer, latency_seconds=0.05, port=18431):
    threading.Event().wait()
' &
server=$!
trap 'kill $server' EXIT
sleep 2
model=(model=endpoint model.url=http://127.0.0.1:18431/v1)

fleet run "${files[@]}" days=3 policy.remember=true out=finished
fleet bound run=finished
fleet run days=2 cargo.per_day=500 drivers.count=2 engine=inline policy=greedy out=generated
fleet run "${files[@]}" "${model[@]}" days=1 policy=single out=single

fleet run "${files[@]}" "${model[@]}" days=2 policy=workflow out=learnt/source
fleet learn run=learnt/source tries=1 seeds=2 days=1 out=learnt/round
# Users may edit a lessons file, and the mock server earns no lesson itself.
sed -z 's/lessons: {}/lessons:\n  decision: [Choose the highest worth.]/' learnt/round/lessons.yaml >lessons.yaml

team=("${files[@]}" "${model[@]}" days=2 policy=team policy.reasons=model policy.lessons=lessons.yaml)
fleet run "${team[@]}" out=team
fleet run "${team[@]}" out=unfinished &
until [[ -e unfinished/journal/00000001.jsonl ]]; do sleep 0.05; done
kill -KILL $!

fleet run -m "${files[@]}" days=1 policy=greedy,planner seed=0,1 out=sweep

python -c '
from sims import api
from sims.api import Offers, Policy, Wait

class Hourly(Policy):
    may_ask = False

    async def decide(self):
        offers = Offers.of(self.view, await self.view.search())
        return offers.best(offers.net_yuan) or Wait(45)

api.run(days=1, policy=Hourly, cargo={"path": "cargo.csv.gz"}, drivers={"count": 2}, out="class-policy")
'

python -c '
import random

random.seed(0)
print("city,week,orders,treated")
for city in range(12):
    for week in range(1, 13):
        treated = city < 4 and week > 8
        print(f"C{city},{week},{100 + 5 * city + week + 9 * treated + random.gauss(0, 2):.1f},{treated:d}")
' >panel.csv
panel=(panel=panel.csv unit=city time=week outcome=orders treated=treated)
fleet review "${panel[@]}" out=review
fleet review "${panel[@]}" 'approve=[conclusion]' out=review-waiting </dev/null || [[ $? == 3 ]]

fleet site sample count=4000 out=places.csv
fleet site recommend pois=places.csv category=cafe top=3 out=site
fleet site ask pois=places.csv question=白云区哪里适合开咖啡店？ conversation=conversation.json out=asked
gzip -9n places.csv

while read -r -a options; do
    fleet run "${files[@]}" "${options[@]}" out=scenario >/dev/null
    echo "$(python -c 'import json; print(json.load(open("scenario/summary.json"))["digest"])') ${options[*]}"
    rm -r scenario
done <"$scenarios" >digests.txt

rm -rf asked learnt outputs cache/{kernels,cargo,templates}
find . \( -name '*.html' -o -name '*.svg' -o -name __pycache__ \) -prune -exec rm -r {} +
