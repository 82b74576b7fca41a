"""Record real Spark's answer to every case, so that the tests need no Java. Needs only pyspark.

Usage: python -m dashboard_monitor_tests.spark_sql.freeze_spark_answers [--missing-only]
"""

import argparse
import base64
import json
import logging
import os
import tempfile
import time

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Row, SparkSession

from dashboard_monitor_tests.spark_sql.cases import ANSWERS, as_json, read_answers, read_cases, read_tables


def start_spark(folder):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": folder,
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    logging.disable()
    return spark


def use_settings(spark, ansi_mode, timezone):
    spark.conf.set("spark.sql.ansi.enabled", ansi_mode)
    spark.conf.set("spark.sql.session.timeZone", timezone)
    os.environ["TZ"] = timezone  # pyspark hands timestamps over in the process's zone
    time.tzset()
    for name, sql in read_tables():
        spark.sql(sql).createOrReplaceTempView(name)


def plain(value):
    if isinstance(value, Row):
        value = value.asDict()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return base64.b64encode(value).decode() if isinstance(value, bytes | bytearray) else value


def answer(spark, sql):
    try:
        frame = spark.sql(sql)
        names, types = frame.columns, [field.dataType.simpleString() for field in frame.schema]
        as_text = {"interval": "string", "variant": "to_json"}
        items = [f"{as_text.get(of.split()[0], '')}(c{index})" for index, of in enumerate(types)]
        rows = frame.toDF(*(f"c{index}" for index in range(len(types)))).selectExpr(*items).collect()
    except PySparkException as error:
        return {"error": error.getCondition() or type(error).__name__}
    except Py4JJavaError as error:
        return {"error": error.java_exception.getClass().getSimpleName()}
    return {"names": names, "types": types, "rows": [[as_json(plain(value)) for value in row] for row in rows]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--missing-only", action="store_true", help="keep the answers that are already recorded")
    answers = read_answers() if parser.parse_args().missing_only else {}
    cases = [case for case in read_cases() if not case.refused]
    with tempfile.TemporaryDirectory() as folder, start_spark(folder) as spark:
        settings = None
        for case in cases:
            if case.key not in answers:
                if settings != (case.ansi_mode, case.timezone):
                    settings = case.ansi_mode, case.timezone
                    use_settings(spark, *settings)
                answers[case.key] = answer(spark, case.sql)
        print(f"{len(cases)} answers from Spark {spark.version}")
    lines = (
        json.dumps({"query": key, **answers[key]}, ensure_ascii=False) for key in dict.fromkeys(c.key for c in cases)
    )
    ANSWERS.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
