"""The functions that SQL calls, other than those built in. One may read tables that the SQL does not name."""

from collections.abc import Iterator

from sqlglot import exp

from dashboard_monitor.spark_sql.functions.registry import AGGREGATES, GENERATORS, SCALARS, WINDOW_FUNCTIONS
from dashboard_monitor.sql.names import Namespace, function_calls, qualifiers

CALL = "()"
"""Ends a function's name, so that lineage can keep it among the views."""

# A name that is missing here is looked up in vain, and fails in a dataset that has a default catalog or schema.
# A name too many would hide a function, so sqlglot's are not used.
_NOT_TRANSLATED = set(
    """
    acosh aes_decrypt aes_encrypt agg ai_analyze_sentiment ai_classify ai_decide ai_detect_anomalies ai_enrich
    ai_extract ai_fix_grammar ai_forecast ai_gen ai_generate_text ai_mask ai_parse_document ai_predict_class
    ai_predict_value ai_prep_search ai_query ai_search ai_similarity ai_summarize ai_top_drivers ai_transcribe
    ai_translate all any approx_count_distinct approx_top_k approx_top_k_accumulate approx_top_k_combine
    approx_top_k_estimate array_insert arrays_zip asinh assert_true atanh bit_get bit_reverse bitmap_and_agg
    bitmap_bit_position bitmap_bucket_number bitmap_construct_agg bitmap_count bitmap_or_agg cast cloud_files_state
    collate collation collations collect_union conv count_min_sketch counter_diff crc32 csc cube current_catalog
    current_database current_metastore current_path current_recipient current_schema current_time current_user
    current_version encode event_log from_avro from_base32 from_csv from_protobuf from_xml getbit grouping grouping_id
    h3_boundaryasgeojson h3_boundaryaswkb h3_boundaryaswkt h3_centerasgeojson h3_centeraswkb h3_centeraswkt h3_compact
    h3_coverash3 h3_coverash3string h3_distance h3_h3tostring h3_hexring h3_ischildof h3_ispentagon h3_isvalid
    h3_kring h3_kringdistances h3_longlatash3 h3_longlatash3string h3_maxchild h3_minchild h3_pointash3
    h3_pointash3string h3_polyfillash3 h3_polyfillash3string h3_resolution h3_stringtoh3 h3_tessellateaswkb
    h3_tochildren h3_toparent h3_try_coverash3 h3_try_coverash3string h3_try_distance h3_try_polyfillash3
    h3_try_polyfillash3string h3_try_tessellateaswkb h3_try_validate h3_uncompact h3_validate hash histogram_numeric
    hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg hmac http_request identifier input_file_block_length
    input_file_block_start input_file_name ip_as_binary ip_as_string ip_cidr ip_cidr_contains ip_host ip_network
    ip_network_first ip_network_last ip_prefix_length ip_version is_account_group_member is_member is_valid_utf8
    is_valid_variant jaro_winkler_similarity java_method kll_merge_agg_bigint kll_merge_agg_double kll_merge_agg_float
    kll_sketch_agg_bigint kll_sketch_agg_double kll_sketch_agg_float kll_sketch_get_n_bigint kll_sketch_get_n_double
    kll_sketch_get_n_float kll_sketch_get_quantile_bigint kll_sketch_get_quantile_double kll_sketch_get_quantile_float
    kll_sketch_get_rank_bigint kll_sketch_get_rank_double kll_sketch_get_rank_float kll_sketch_merge_bigint
    kll_sketch_merge_double kll_sketch_merge_float kll_sketch_to_string_bigint kll_sketch_to_string_double
    kll_sketch_to_string_float list_secrets localtime localtimestamp luhn_check make_time make_timestamp_ltz
    make_timestamp_ntz make_valid_utf8 map_zip_with measure monotonically_increasing_id parse_url python_worker_logs
    quote rand randn random randstr read_files read_kafka read_kinesis read_pubsub read_pulsar read_state_metadata
    read_statestore reflect regexp_instr remote_query rollup row schema_of_avro schema_of_csv schema_of_json
    schema_of_json_agg schema_of_variant schema_of_variant_agg schema_of_xml sec secret sentences session_user
    session_window shiftrightunsigned shuffle some soundex spark_partition_id sql_keywords st_addpoint st_area
    st_asbinary st_asewkb st_asewkt st_asgeojson st_astext st_aswkb st_aswkt st_azimuth st_boundary st_buffer
    st_centroid st_closestpoint st_collect st_concavehull st_contains st_convexhull st_covers st_difference
    st_dimension st_disjoint st_distance st_distancesphere st_distancespheroid st_dump st_dwithin st_endpoint
    st_envelope st_envelope_agg st_equals st_exteriorring st_flipcoordinates st_force2d st_geogfromewkt
    st_geogfromgeojson st_geogfromtext st_geogfromwkb st_geogfromwkt st_geohash st_geometryn st_geometrytype
    st_geomfromewkb st_geomfromewkt st_geomfromgeohash st_geomfromgeojson st_geomfromtext st_geomfromwkb
    st_geomfromwkt st_interiorringn st_intersection st_intersects st_isempty st_isvalid st_length st_m st_makeenvelope
    st_makeline st_makepoint st_makepolygon st_multi st_ndims st_npoints st_nrings st_numgeometries
    st_numinteriorrings st_numpoints st_perimeter st_point st_pointfromgeohash st_pointn st_pointonsurface
    st_removepoint st_reverse st_rotate st_scale st_setpoint st_setsrid st_simplify st_srid st_startpoint st_touches
    st_transform st_translate st_union st_union_agg st_within st_x st_xmax st_xmin st_y st_ymax st_ymin st_z st_zmax
    st_zmin struct table table_changes theta_difference theta_intersection theta_intersection_agg theta_sketch_agg
    theta_sketch_estimate theta_union theta_union_agg time time_bucket time_diff time_from_micros time_from_millis
    time_from_seconds time_to_micros time_to_millis time_to_seconds time_trunc timediff timestamp_nanos to_avro
    to_base32 to_binary to_csv to_geography to_geometry to_number to_protobuf to_time to_timestamp_ltz
    to_variant_object to_xml try_aes_decrypt try_cast try_ip_as_binary try_ip_as_string try_ip_cidr try_ip_host
    try_make_interval try_make_timestamp try_make_timestamp_ltz try_make_timestamp_ntz try_parse_url try_reflect
    try_secret try_to_binary try_to_geography try_to_geometry try_to_number try_to_time try_url_decode
    try_validate_utf8 try_variant_array_append try_variant_insert try_variant_set try_zstd_decompress
    tuple_difference_double tuple_difference_integer tuple_difference_theta_double tuple_difference_theta_integer
    tuple_intersection_agg_double tuple_intersection_agg_integer tuple_intersection_double tuple_intersection_integer
    tuple_intersection_theta_double tuple_intersection_theta_integer tuple_sketch_agg_double tuple_sketch_agg_integer
    tuple_sketch_estimate_double tuple_sketch_estimate_integer tuple_sketch_summary_double
    tuple_sketch_summary_integer tuple_sketch_theta_double tuple_sketch_theta_integer tuple_union_agg_double
    tuple_union_agg_integer tuple_union_double tuple_union_integer tuple_union_theta_double tuple_union_theta_integer
    uniform unix_nanos user uuid validate_utf8 variant_array_append variant_delete variant_insert variant_set
    variant_strip_nulls vector_avg vector_cosine_similarity vector_inner_product vector_l2_distance vector_norm
    vector_normalize vector_search vector_sum version when window window_time xpath xpath_boolean xpath_double
    xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string xxhash64 zstd_compress zstd_decompress
    """.split()
)
_REWRITTEN = {"aggregate_over", "bin_floor", "in_range", "relative_date", "relative_timestamp"}
"""A dashboard's functions and the monitor's markers, which never reach the warehouse."""
_BUILT_IN = (SCALARS, AGGREGATES, GENERATORS, WINDOW_FUNCTIONS, _NOT_TRANSLATED, _REWRITTEN)


def is_own(name: str) -> bool:
    """Whether a function that is written with no schema is looked up in one."""
    return not any(name.lower() in names for names in _BUILT_IN)


def own_calls(tree: exp.Expr, place: Namespace, *, bare: bool = True) -> Iterator[str]:
    """Each as `place` completes it, such as `gold.total()`. `bare` takes in those that are written with no schema."""
    for call in function_calls(tree):
        parts = [part.name.lower() for part in (*qualifiers(call), call)]
        if parts[1:] or (bare and is_own(parts[0])):
            home = [place.catalog, place.schema or "default"][: 3 - len(parts)]
            yield ".".join(filter(None, [*home, *parts])).lower() + CALL
