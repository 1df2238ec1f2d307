//! The resource types whose destruction loses something that no apply can bring back.

const HOLD_DATA: [&str; 4] = [
    "aws_db_instance aws_db_snapshot aws_db_cluster_snapshot aws_rds_cluster aws_rds_global_cluster \
     aws_dynamodb_table aws_dynamodb_global_table aws_docdb_cluster aws_neptune_cluster aws_redshift_cluster \
     aws_redshiftserverless_namespace aws_elasticache_cluster aws_elasticache_replication_group \
     aws_elasticache_serverless_cache aws_memorydb_cluster aws_opensearch_domain aws_elasticsearch_domain \
     aws_opensearchserverless_collection aws_timestreamwrite_database aws_timestreamwrite_table \
     aws_keyspaces_table aws_s3_bucket aws_s3_directory_bucket aws_glacier_vault aws_backup_vault \
     aws_ebs_volume aws_ebs_snapshot aws_efs_file_system aws_fsx_lustre_file_system \
     aws_fsx_ontap_file_system aws_fsx_openzfs_file_system aws_fsx_windows_file_system aws_sqs_queue \
     aws_kinesis_stream aws_msk_cluster aws_mq_broker aws_ecr_repository aws_codecommit_repository \
     aws_cloudwatch_log_group aws_cognito_user_pool aws_kms_key aws_kms_external_key \
     aws_secretsmanager_secret aws_acmpca_certificate_authority",
    "google_sql_database_instance google_sql_database google_alloydb_cluster google_spanner_instance \
     google_spanner_database google_bigtable_instance google_bigtable_table google_bigquery_dataset \
     google_bigquery_table google_firestore_database google_redis_instance google_storage_bucket \
     google_compute_disk google_compute_region_disk google_compute_snapshot google_filestore_instance \
     google_pubsub_subscription google_artifact_registry_repository google_kms_crypto_key \
     google_secret_manager_secret google_project",
    "azurerm_mssql_server azurerm_mssql_database azurerm_mssql_managed_instance \
     azurerm_postgresql_server azurerm_postgresql_database azurerm_postgresql_flexible_server \
     azurerm_postgresql_flexible_server_database azurerm_mysql_flexible_server \
     azurerm_mysql_flexible_database azurerm_cosmosdb_account azurerm_cosmosdb_sql_database \
     azurerm_cosmosdb_sql_container azurerm_redis_cache azurerm_storage_account azurerm_storage_container \
     azurerm_storage_share azurerm_managed_disk azurerm_recovery_services_vault azurerm_container_registry \
     azurerm_log_analytics_workspace azurerm_servicebus_queue azurerm_key_vault azurerm_key_vault_key \
     azurerm_resource_group",
    "kubernetes_persistent_volume kubernetes_persistent_volume_v1 kubernetes_persistent_volume_claim \
     kubernetes_persistent_volume_claim_v1 postgresql_database mysql_database snowflake_database \
     snowflake_table mongodbatlas_cluster mongodbatlas_advanced_cluster digitalocean_database_cluster \
     digitalocean_volume digitalocean_spaces_bucket hcloud_volume cloudflare_r2_bucket \
     cloudflare_d1_database kafka_topic vault_mount github_repository gitlab_project tls_private_key",
];

pub fn holds_data(kind: &str) -> bool {
    static TYPES: std::sync::LazyLock<foldhash::HashSet<&str>> = std::sync::LazyLock::new(|| {
        HOLD_DATA.iter().flat_map(|types| types.split_whitespace()).collect()
    });
    TYPES.contains(kind)
}
