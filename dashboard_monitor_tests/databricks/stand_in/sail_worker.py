"""Runs in pysail's own environment: one JSON request on each line of input, and one reply on each of output."""

import json
import sys

import pyarrow
import pyarrow.parquet as parquet
from pysail.spark import SparkConnectServer
from pyspark.sql import SparkSession

server = SparkConnectServer("127.0.0.1", 0)
server.start(background=True)
sail = SparkSession.builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}").getOrCreate()
sail.conf.set("spark.sql.session.timeZone", "UTC")

for line in sys.stdin:
    request = json.loads(line)
    try:
        if file := request["reads"]:
            # A table that Spark makes from a query allows NULL everywhere. pysail would copy the file's constraints.
            rows = parquet.read_table(file)
            parquet.write_table(rows.cast(pyarrow.schema(field.with_nullable(True) for field in rows.schema)), file)
        result = sail.sql(request["sql"]).toArrow()
        if request["into"]:
            parquet.write_table(result, request["into"])
        reply = {"rows": result.num_rows}
    except Exception as error:
        reply = {"error": str(error)}
    print(json.dumps(reply), flush=True)
