"""Its broker and results are files in the working folder."""

import os

import seen
from celery import Celery

folders = dict.fromkeys(["data_folder_in", "data_folder_out", "control_folder"], "broker")
os.makedirs("broker", exist_ok=True)
os.makedirs("results", exist_ok=True)
app = Celery(broker="filesystem://", backend=f"file://{os.path.abspath('results')}")
app.conf.broker_transport_options = {**folders, "polling_interval": 0.02}
look = app.task(seen.soon, name="shop.look")

if __name__ == "__main__":
    import json
    import sys

    results = [look.apply_async(task_id=id, headers={"traceparent": sys.argv[1]}) for id in "abc"]
    print("ready", flush=True)
    print(json.dumps([json.loads(result.get(timeout=60, interval=0.02)) for result in results]))
