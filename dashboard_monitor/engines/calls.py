"""The functions that SQL calls, other than those built in. One may read tables that the SQL does not name."""

from collections.abc import Iterator

from sqlglot import exp

from dashboard_monitor.spark_sql.functions.registry import AGGREGATES, GENERATORS, SCALARS, WINDOW_FUNCTIONS
from dashboard_monitor.sql.names import Namespace, qualifiers

CALL = "()"
"""Ends a function's name, so that lineage can keep it among the views."""

# A name that is missing here is looked up in vain. A name too many would hide a function, so sqlglot's are not used.
_NOT_TRANSLATED = set(
    """
    acosh aes_decrypt aes_encrypt ai_analyze_sentiment ai_classify ai_extract ai_forecast ai_gen ai_mask ai_query
    ai_similarity ai_summarize ai_translate all any approx_count_distinct approx_top_k approx_top_k_accumulate
    approx_top_k_combine approx_top_k_estimate array_insert arrays_zip asinh assert_true atanh bit_get
    bitmap_and_agg bitmap_bit_position bitmap_bucket_number bitmap_construct_agg bitmap_count bitmap_or_agg cast
    collate collation collations collect_union conv count_min_sketch counter_diff crc32 csc cube current_catalog
    current_database current_metastore current_path current_recipient current_schema current_time current_user
    current_version encode from_avro from_base32 from_csv from_protobuf from_xml getbit grouping grouping_id hash
    histogram_numeric hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg hmac identifier
    input_file_block_length input_file_block_start input_file_name is_account_group_member is_member is_valid_utf8
    is_valid_variant jaro_winkler_similarity java_method localtime localtimestamp luhn_check make_time
    make_timestamp_ltz make_timestamp_ntz make_valid_utf8 map_zip_with measure monotonically_increasing_id parse_url
    python_worker_logs quote rand randn random randstr read_files reflect regexp_instr rollup schema_of_avro
    schema_of_csv schema_of_json schema_of_variant schema_of_variant_agg schema_of_xml sec secret sentences
    session_user session_window shiftrightunsigned shuffle some soundex spark_partition_id sql_keywords st_asbinary
    st_geogfromwkb st_geomfromwkb st_setsrid st_srid struct table table_changes time time_bucket time_diff
    time_from_micros time_from_millis time_from_seconds time_to_micros time_to_millis time_to_seconds time_trunc
    timestamp_nanos to_avro to_base32 to_binary to_csv to_number to_protobuf to_time to_timestamp_ltz
    to_variant_object to_xml try_aes_decrypt try_make_interval try_make_timestamp try_make_timestamp_ltz
    try_make_timestamp_ntz try_parse_url try_reflect try_secret try_to_binary try_to_number try_to_time
    try_url_decode try_validate_utf8 try_variant_array_append try_variant_insert try_variant_set uniform unix_nanos
    user uuid validate_utf8 variant_array_append variant_delete variant_insert variant_set variant_strip_nulls
    vector_avg vector_cosine_similarity vector_inner_product vector_l2_distance vector_norm vector_normalize
    vector_sum version when window window_time xpath xpath_boolean xpath_double xpath_float xpath_int xpath_long
    xpath_number xpath_short xpath_string xxhash64
    """.split()
)
_BUILT_IN = (SCALARS, AGGREGATES, GENERATORS, WINDOW_FUNCTIONS, _NOT_TRANSLATED)


def own_calls(tree: exp.Expr, place: Namespace, *, bare: bool = True) -> Iterator[str]:
    """Each as `place` completes it, such as `gold.total()`. `bare` takes in those that are written with no schema."""
    for call in tree.find_all(exp.Anonymous):
        parts = [part.name.lower() for part in (*qualifiers(call), call)]
        if parts[1:] or (bare and not any(parts[0] in names for names in _BUILT_IN)):
            home = [place.catalog, place.schema or "default"][: 3 - len(parts)]
            yield ".".join(filter(None, [*home, *parts])).lower() + CALL
