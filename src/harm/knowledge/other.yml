# What plangate knows about other providers. docs/harm.md describes the format.

holds-data:
  [postgresql_database, postgresql_schema, mysql_database, snowflake_database, snowflake_schema, snowflake_table,
   mongodbatlas_cluster, mongodbatlas_advanced_cluster, digitalocean_database_cluster, digitalocean_volume,
   digitalocean_spaces_bucket, digitalocean_kubernetes_cluster, hcloud_volume, kafka_topic, confluent_kafka_cluster,
   confluent_kafka_topic, vault_mount, vault_kv_secret_v2, gitlab_project, azuredevops_project, azuredevops_git_repository,
   tls_private_key]
