# What plangate knows about the Google Cloud provider. docs/harm.md describes the format.

holds-data:
  [google_sql_database_instance, google_sql_database, google_alloydb_cluster, google_alloydb_backup, google_spanner_instance,
   google_spanner_database, google_bigtable_instance, google_bigtable_table, google_bigquery_dataset, google_bigquery_table,
   google_firestore_database, google_redis_instance, google_redis_cluster, google_memorystore_instance, google_storage_bucket,
   google_compute_disk, google_compute_region_disk, google_compute_snapshot, google_filestore_instance, google_netapp_volume,
   google_backup_dr_backup_vault, google_pubsub_topic, google_pubsub_subscription, google_managed_kafka_cluster,
   google_managed_kafka_topic, google_cloud_tasks_queue, google_artifact_registry_repository, google_sourcerepo_repository,
   google_kms_crypto_key, google_secret_manager_secret, google_secret_manager_regional_secret,
   google_privateca_certificate_authority, google_logging_project_bucket_config, google_healthcare_dataset,
   google_healthcare_fhir_store, google_dataproc_metastore_service, google_dataproc_cluster, google_container_cluster,
   google_composer_environment, google_dns_managed_zone, google_project]

remains:
  - types: ["google_*"]
    was: {deletion_policy: ABANDON}
    say: "`deletion_policy` is `ABANDON`, so the real object stays"
    example: {deletion_policy: ABANDON}

  - types: [google_storage_bucket]
    was: {force_destroy: true, deletion_policy: {not: ABANDON}}
    say: "`force_destroy` deletes its objects"
    example: {force_destroy: true}

  - types: [google_storage_bucket]
    was: {force_destroy: {not: true}, deletion_policy: {not: ABANDON}}
    say: the apply fails if the bucket is not empty
    example: {force_destroy: false}

  - types: [google_storage_bucket]
    was: {soft_delete_policy.retention_duration_seconds: {above: 0}, deletion_policy: {not: ABANDON}}
    say: soft delete keeps it for {} seconds
    value: soft_delete_policy.retention_duration_seconds
    example: {soft_delete_policy.retention_duration_seconds: 604800}

  - types: [google_bigquery_dataset]
    was: {delete_contents_on_destroy: true, deletion_policy: {not: ABANDON}}
    say: "`delete_contents_on_destroy` deletes its tables"
    example: {delete_contents_on_destroy: true}

  - types: [google_bigquery_dataset]
    was: {delete_contents_on_destroy: {not: true}, deletion_policy: {not: ABANDON}}
    say: the apply fails if the dataset is not empty
    example: {delete_contents_on_destroy: false}

  - types: [google_bigquery_table]
    was: {deletion_policy: {not: ABANDON}}
    say: recoverable within the dataset's time travel window, at most 7 days
    example: {table_id: orders}

  - types: [google_sql_database_instance]
    was: {settings.final_backup_config.enabled: true, deletion_policy: {not: ABANDON}}
    say: a final backup is taken
    example: {settings.final_backup_config.enabled: true}

  - types: [google_sql_database_instance]
    was: {settings.final_backup_config.enabled: {not: true}, deletion_policy: {not: ABANDON}}
    say: no final backup
    example: {name: orders}

  - types: [google_sql_database_instance]
    was: {settings.retain_backups_on_delete: true, deletion_policy: {not: ABANDON}}
    say: its backups are kept
    example: {settings.retain_backups_on_delete: true}

  - types: [google_spanner_instance, google_bigtable_instance]
    was: {force_destroy: true, deletion_policy: {not: ABANDON}}
    say: "`force_destroy` deletes its backups"
    example: {force_destroy: true}

  - types: [google_dns_managed_zone]
    was: {force_destroy: true, deletion_policy: {not: ABANDON}}
    say: "`force_destroy` deletes its records"
    example: {force_destroy: true}

  - types: [google_compute_disk, google_compute_region_disk]
    was: {create_snapshot_before_destroy: true, deletion_policy: {not: ABANDON}}
    say: a final snapshot is taken
    example: {create_snapshot_before_destroy: true}

  - types: [google_compute_disk, google_compute_region_disk]
    was: {create_snapshot_before_destroy: {not: true}, deletion_policy: {not: ABANDON}}
    say: no final snapshot
    example: {name: data}

  - types: [google_kms_crypto_key]
    was: {destroy_scheduled_duration: (set), deletion_policy: {not: ABANDON}}
    say: its versions are recoverable for {}
    value: destroy_scheduled_duration
    example: {destroy_scheduled_duration: 2592000s}

  - types: [google_project]
    was: {deletion_policy: {not: ABANDON}}
    say: recoverable for 30 days, though some of its data goes sooner
    example: {deletion_policy: DELETE}

hazards:
  # Deletion protection
  - rule: protection-removed
    types:
      [google_active_directory_domain, google_alloydb_cluster, google_bigquery_table, google_bigtable_instance,
       google_bigtable_table, google_cloud_run_v2_job, google_cloud_run_v2_service, google_cloud_run_v2_worker_pool,
       google_compute_instance, google_compute_instance_from_template, google_compute_storage_pool, google_container_cluster,
       google_dataproc_metastore_service, google_folder, google_memcache_instance, google_oracle_database_autonomous_database,
       google_privateca_certificate_authority, google_redis_instance, google_secret_manager_secret,
       google_secret_manager_regional_secret, google_spanner_database, google_sql_database_instance, google_workflows_workflow,
       google_filestore_instance, google_memorystore_instance, google_redis_cluster, google_firestore_database]
    attribute:
      [deletion_protection, deletion_protection_enabled, settings.deletion_protection_enabled, enable_drop_protection,
       delete_protection_state]
    direction: {leaves: [true, PROTECTED, DELETE_PROTECTION_ENABLED]}
    consequence: It can now be deleted.
    fix: Leave it on, unless you are about to destroy the resource.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: apply-will-fail
    types:
      [google_active_directory_domain, google_alloydb_cluster, google_bigquery_table, google_bigtable_instance,
       google_bigtable_table, google_cloud_run_v2_job, google_cloud_run_v2_service, google_cloud_run_v2_worker_pool,
       google_compute_instance, google_compute_instance_from_template, google_compute_storage_pool, google_container_cluster,
       google_dataproc_metastore_service, google_folder, google_memcache_instance, google_oracle_database_autonomous_database,
       google_privateca_certificate_authority, google_redis_instance, google_secret_manager_secret,
       google_secret_manager_regional_secret, google_spanner_database, google_sql_database_instance, google_workflows_workflow,
       google_filestore_instance, google_memorystore_instance, google_redis_cluster, google_firestore_database]
    actions: [destroy]
    attribute:
      [deletion_protection, deletion_protection_enabled, settings.deletion_protection_enabled, enable_drop_protection,
       delete_protection_state]
    direction: {is: [true, PROTECTED, DELETE_PROTECTION_ENABLED]}
    was: {deletion_policy: {not: [ABANDON, PREVENT]}}
    consequence: The delete will be refused.
    fix: Turn deletion protection off in a pull request of its own first.
    source: The provider's documentation of the resource
    trips: [true, (absent)]
    passes: [false, (absent)]

  - rule: protection-removed
    types: ["google_*"]
    attribute: deletion_policy
    direction: {leaves: PREVENT}
    where: {deletion_policy: {not: ABANDON}}
    consequence: It can now be destroyed.
    fix: Keep `PREVENT`, unless you are about to destroy the resource.
    source: The provider's documentation of the resource
    trips: [PREVENT, DELETE]
    passes: [DELETE, PREVENT]

  - rule: apply-will-fail
    types: ["google_*"]
    actions: [destroy]
    attribute: deletion_policy
    direction: {is: PREVENT}
    consequence: The provider refuses the delete.
    fix: Set `deletion_policy` to `DELETE` in a pull request of its own first.
    source: The provider's documentation of the resource
    trips: [PREVENT, (absent)]
    passes: [DELETE, (absent)]

  - rule: protection-removed
    types: [google_storage_bucket, google_bigquery_dataset]
    attribute: [force_destroy, delete_contents_on_destroy]
    direction: {becomes: true}
    consequence: A later destroy will delete everything in it, where today it would fail.
    fix: Leave it off, unless you are about to destroy the resource.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  # Databases
  - rule: protection-removed
    types: [google_sql_database_instance]
    attribute:
      [settings.backup_configuration.enabled, settings.backup_configuration.point_in_time_recovery_enabled,
       settings.backup_configuration.binary_log_enabled]
    direction: {leaves: true}
    consequence: The instance can no longer be restored to a recent time.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: data-loss
    types: [google_sql_database_instance]
    attribute:
      [settings.backup_configuration.backup_retention_settings.retained_backups,
       settings.backup_configuration.transaction_log_retention_days]
    direction: falls
    consequence: Backups beyond the new limit are deleted.
    fix: Keep the old value, or take a backup on demand first.
    source: The provider's documentation of the resource
    trips: [7, 3]
    passes: [3, 7]

  - rule: protection-removed
    types: [google_sql_database_instance]
    attribute: settings.availability_type
    direction: {leaves: REGIONAL}
    consequence: The standby is removed, so a failure of one zone stops the database.
    fix: Keep `REGIONAL`.
    source: The provider's documentation of the resource
    trips: [REGIONAL, ZONAL]
    passes: [ZONAL, REGIONAL]

  - rule: data-loss
    types: [google_sql_database_instance]
    attribute: restore_backup_context
    direction: changes
    where: {restore_backup_context: (set)}
    consequence: The backup is restored over the live database.
    fix: Restore into a new instance instead.
    source: The provider's documentation of the resource
    trips: [[], [{backup_run_id: 1234}]]
    passes: [[{backup_run_id: 1234}], []]

  - rule: data-loss
    types: [google_sql_database_instance]
    attribute: backupdr_backup
    direction: gains
    consequence: The backup is restored over the live database.
    fix: Restore into a new instance instead.
    source: The provider's documentation of the resource
    trips: [null, nightly]
    passes: [nightly, null]

  - rule: access-opened
    types: [google_sql_database_instance]
    actions: [create, update]
    scope: [name]
    attribute: settings.ip_configuration.authorized_networks.value
    direction: {becomes: (anywhere)}
    where: {settings.ip_configuration.ipv4_enabled: {not: false}}
    consequence: Any address may connect to the database.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips: [192.0.2.0/24, 0.0.0.0/0]
    passes: [0.0.0.0/0, 192.0.2.0/24]

  - rule: downtime
    types: [google_sql_database_instance]
    attribute: [settings.tier, settings.edition, database_version]
    direction: changes
    consequence: The instance restarts.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [small, large]
    passes: [small, small]

  - rule: downtime
    types: [google_sql_database_instance]
    attribute: settings.activation_policy
    direction: {becomes: NEVER}
    consequence: The instance stops.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [ALWAYS, NEVER]
    passes: [NEVER, ALWAYS]

  - rule: protection-removed
    types: [google_alloydb_cluster]
    attribute: [continuous_backup_config.enabled, automated_backup_policy.enabled]
    direction: {leaves: true}
    consequence: The cluster is no longer backed up in this way.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: data-loss
    types: [google_alloydb_cluster]
    attribute: continuous_backup_config.recovery_window_days
    direction: falls
    consequence: Restore points older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [30, 7]
    passes: [7, 30]

  - rule: downtime
    types: [google_alloydb_instance]
    attribute: machine_config.cpu_count
    direction: changes
    consequence: The instance restarts.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [2, 4]
    passes: [2, 2]

  - rule: data-loss
    types: [google_spanner_database]
    attribute: version_retention_period
    direction: falls
    consequence: Versions older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [7d, 1h]
    passes: [1h, 7d]

  - rule: protection-removed
    types: [google_firestore_database]
    attribute: point_in_time_recovery_enablement
    direction: {leaves: POINT_IN_TIME_RECOVERY_ENABLED}
    consequence: The database can no longer be read as it was in the last 7 days.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [POINT_IN_TIME_RECOVERY_ENABLED, POINT_IN_TIME_RECOVERY_DISABLED]
    passes: [POINT_IN_TIME_RECOVERY_DISABLED, POINT_IN_TIME_RECOVERY_ENABLED]

  - rule: protection-removed
    types: [google_firestore_backup_schedule, google_spanner_backup_schedule]
    attribute: [retention, retention_duration]
    direction: falls
    consequence: New backups are deleted sooner.
    fix: Keep the old value.
    source: The provider's documentation of the resource
    trips: [604800s, 86400s]
    passes: [86400s, 604800s]

  - rule: data-loss
    types: [google_firestore_field]
    actions: [create, update]
    belongs-to: {database: google_firestore_database.name}
    scope: [collection, field]
    attribute: ttl_config
    direction: {becomes: (set)}
    consequence: Every document whose field lies in the past is deleted.
    fix: Check that the field holds a time of expiry, and not one of creation.
    source: The provider's documentation of the resource
    trips: [[], [{}]]
    passes: [[{}], []]

  - rule: data-loss
    types: [google_bigtable_table]
    attribute: column_family.family
    direction: loses
    consequence: The column family is deleted, with its data.
    fix: Keep the family, or export it first.
    source: The provider's documentation of the resource
    trips: [{column_family: [{family: a}, {family: b}]}, a]
    passes: [a, {column_family: [{family: a}, {family: b}]}]

  - rule: data-loss
    types: [google_bigtable_gc_policy]
    attribute: [max_age.duration, max_version.number]
    direction: falls
    consequence: Cells beyond the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [30, 7]
    passes: [7, 30]

  - rule: data-loss
    types: [google_bigtable_gc_policy]
    actions: [create]
    belongs-to: {table: google_bigtable_table.name}
    scope: [table, column_family]
    attribute: table
    direction: {is: (set)}
    consequence: The cells that the policy matches are deleted, also those that are there today.
    fix: Export the table first.
    source: The provider's documentation of the resource
    trips: [(absent), events]
    passes: [(absent), (unknown)]

  - rule: protection-removed
    types: [google_redis_instance]
    attribute: persistence_config.persistence_mode
    direction: {leaves: RDB}
    consequence: The data no longer survives a restart.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [RDB, DISABLED]
    passes: [DISABLED, RDB]

  - rule: access-opened
    types: [google_redis_instance]
    attribute: auth_enabled
    direction: {leaves: true}
    consequence: Any client on the network can connect without a password.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: downtime
    types: [google_redis_instance]
    attribute: [memory_size_gb, redis_version]
    direction: changes
    consequence: Connections drop, and a basic instance is unavailable for a while.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [1, 4]
    passes: [1, 1]

  # BigQuery
  - rule: data-loss
    types: [google_bigquery_table]
    document: schema
    attribute: name
    direction: loses
    where: {/view: (empty), /materialized_view: (empty), /external_data_configuration: (empty)}
    consequence: The column is dropped in place, with its data. `deletion_protection` does not prevent this.
    fix: Keep the column, or copy the table first.
    source: GoogleCloudPlatform/magic-modules, pull request 10170
    trips:
      - {schema: '[{"name": "id"}, {"name": "total"}]'}
      - {schema: '[{"name": "id"}]'}
    passes:
      - {schema: '[{"name": "id"}]'}
      - {schema: '[{"name": "id"}, {"name": "total"}]'}

  - rule: data-loss
    types: [google_bigquery_table]
    attribute: time_partitioning.expiration_ms
    direction: falls
    unlimited: [0, (empty)]
    consequence: Partitions older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [7776000000, 86400000]
    passes: [86400000, 7776000000]

  - rule: data-loss
    types: [google_bigquery_table]
    attribute: expiration_time
    direction: falls
    unlimited: [0, (empty)]
    consequence: The table is deleted at that time.
    fix: Leave `expiration_time` out.
    source: The provider's documentation of the resource
    trips: [1900000000000, 1800000000000]
    passes: [1800000000000, 1900000000000]

  - rule: data-loss
    types: [google_bigquery_dataset]
    attribute: [default_table_expiration_ms, default_partition_expiration_ms]
    direction: falls
    unlimited: [0, (empty)]
    consequence: New tables or partitions are deleted at that age.
    fix: Set the expiry on the tables that need it.
    source: The provider's documentation of the resource
    trips: [7776000000, 86400000]
    passes: [86400000, 7776000000]

  - rule: access-opened
    types: [google_bigquery_dataset]
    actions: [create, update]
    scope: [dataset_id]
    attribute: [access.special_group, access.iam_member]
    direction: {becomes: [allAuthenticatedUsers, allUsers]}
    consequence: Anyone with a Google account can use the dataset.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips: [projectReaders, allAuthenticatedUsers]
    passes: [allAuthenticatedUsers, projectReaders]

  - rule: access-opened
    types: [google_bigquery_dataset_access]
    actions: [create, update]
    attribute: [special_group, iam_member]
    direction: {becomes: [allAuthenticatedUsers, allUsers]}
    consequence: Anyone with a Google account can use the dataset.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips: [projectReaders, allAuthenticatedUsers]
    passes: [allAuthenticatedUsers, projectReaders]

  # Storage, logs and messages
  - rule: data-loss
    types: [google_storage_bucket]
    each: lifecycle_rule
    attribute: condition.age
    direction:
      widens:
        any-of: [[condition.matches_prefix], [condition.matches_suffix], [condition.matches_storage_class]]
        all-of: [condition.with_state, condition.created_before, condition.custom_time_before, condition.noncurrent_time_before]
        at-least: [condition.age, condition.num_newer_versions, condition.days_since_noncurrent_time,
                   condition.days_since_custom_time]
    where: {action.type: Delete}
    consequence: The objects that the rule matches are deleted, also those that are there today.
    fix: Narrow the condition, or export the objects first.
    source: The provider's documentation of the resource
    trips:
      - {lifecycle_rule: [{action.type: Delete, condition.age: 365}]}
      - {lifecycle_rule: [{action.type: Delete, condition.age: 30}]}
    passes:
      - {lifecycle_rule: [{action.type: Delete, condition.age: 365}]}
      - {lifecycle_rule: [{action.type: SetStorageClass, condition.age: 30}]}

  - rule: protection-removed
    types: [google_storage_bucket]
    attribute: versioning.enabled
    direction: {leaves: true}
    consequence: An object that is overwritten or deleted can no longer be brought back.
    fix: Keep versioning enabled.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [google_storage_bucket]
    attribute: soft_delete_policy.retention_duration_seconds
    direction: falls
    consequence: Deleted objects can be brought back for less time, or not at all.
    fix: Keep the old value.
    source: The provider's documentation of the resource
    trips: [604800, 0]
    passes: [0, 604800]

  - rule: protection-removed
    types: [google_storage_bucket]
    attribute: retention_policy
    direction: {leaves: (set)}
    consequence: Objects can now be deleted at any age.
    fix: Keep the block.
    source: The provider's documentation of the resource
    trips: [[{}], []]
    passes: [[], [{}]]

  - rule: irreversible
    types: [google_storage_bucket]
    actions: [create, update]
    scope: [name]
    attribute: retention_policy.is_locked
    direction: {becomes: true}
    consequence: The retention period can never be shortened or removed.
    fix: Make sure that you want this for good.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: protection-removed
    types: [google_storage_bucket]
    attribute: retention_policy.retention_period
    direction: falls
    consequence: Objects can be deleted sooner.
    fix: Keep the old value.
    source: The provider's documentation of the resource
    trips: [2592000, 86400]
    passes: [86400, 2592000]

  - rule: access-opened
    types: [google_storage_bucket]
    attribute: public_access_prevention
    direction: {leaves: enforced}
    consequence: A public grant can now take effect on the bucket.
    fix: Keep `enforced`.
    source: The provider's documentation of the resource
    trips: [enforced, inherited]
    passes: [inherited, enforced]

  - rule: access-opened
    types: [google_storage_bucket_access_control, google_storage_default_object_access_control]
    actions: [create, update]
    attribute: entity
    direction: {becomes: [allUsers, allAuthenticatedUsers]}
    consequence: Anyone can use the bucket or its new objects.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips: [domain-example.com, allUsers]
    passes: [allUsers, domain-example.com]

  - rule: access-opened
    types: [google_storage_bucket_acl, google_storage_default_object_acl]
    actions: [create, update]
    attribute: role_entity
    direction: {becomes: [{like: "*:allUsers"}, {like: "*:allAuthenticatedUsers"}]}
    consequence: Anyone can use the bucket or its new objects.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips: [[], ["READER:allUsers"]]
    passes: [[], ["READER:domain-example.com"]]

  - rule: data-loss
    types: [google_artifact_registry_repository]
    each: cleanup_policies
    attribute: condition.older_than
    direction:
      widens:
        any-of: [[condition.tag_prefixes], [condition.package_name_prefixes], [condition.version_name_prefixes]]
        all-of: [condition.tag_state]
        at-least: [condition.older_than]
    where: {action: DELETE, condition.tag_state: {not: UNTAGGED}, /cleanup_policy_dry_run: {not: true}}
    consequence: The artifacts that the policy matches are deleted, also those that are deployed.
    fix: Try the policy with `cleanup_policy_dry_run` first.
    source: The provider's documentation of the resource
    trips:
      - {cleanup_policies: [{action: DELETE, condition.older_than: 90d}]}
      - {cleanup_policies: [{action: DELETE, condition.older_than: 86400s}]}
    passes:
      - {cleanup_policies: [{action: DELETE, condition.older_than: 86400s}]}
      - {cleanup_policies: [{action: DELETE, condition.older_than: 90d}]}

  - rule: data-loss
    types: [google_compute_resource_policy]
    attribute: snapshot_schedule_policy.retention_policy.max_retention_days
    direction: falls
    consequence: Snapshots older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [30, 7]
    passes: [7, 30]

  - rule: data-loss
    types:
      [google_logging_project_bucket_config, google_logging_folder_bucket_config, google_logging_organization_bucket_config,
       google_logging_billing_account_bucket_config]
    attribute: retention_days
    direction: falls
    consequence: Log entries older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [365, 30]
    passes: [30, 365]

  - rule: irreversible
    types: [google_logging_project_bucket_config]
    actions: [create, update]
    attribute: locked
    direction: {becomes: true}
    consequence: The retention can never be changed, and the bucket cannot be deleted until it is empty.
    fix: Make sure that you want this for good.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: protection-removed
    types: [google_logging_project_sink, google_logging_folder_sink, google_logging_organization_sink]
    attribute: disabled
    direction: {becomes: true}
    consequence: Log entries are no longer exported.
    fix: Leave the sink enabled.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: data-loss
    types: [google_pubsub_topic, google_pubsub_subscription]
    attribute: message_retention_duration
    direction: falls
    consequence: Messages older than the new limit are deleted.
    fix: Keep the old value, or let the subscribers catch up first.
    source: The provider's documentation of the resource
    trips: [604800s, 600s]
    passes: [600s, 604800s]

  - rule: data-loss
    types: [google_pubsub_topic]
    attribute: message_retention_duration
    direction: {leaves: (set)}
    consequence: The topic no longer keeps messages for a replay.
    fix: Keep the old value.
    source: The provider's documentation of the resource
    trips: [604800s, null]
    passes: [null, 604800s]

  - rule: data-loss
    types: [google_secret_manager_secret, google_secret_manager_regional_secret]
    attribute: [ttl, expire_time]
    direction: {becomes: (set)}
    consequence: The secret is deleted when that time comes, with all its versions.
    fix: Leave the expiry out.
    source: The provider's documentation of the resource
    trips: [null, 86400s]
    passes: [86400s, null]

  - rule: downtime
    types: [google_secret_manager_secret_version]
    attribute: enabled
    direction: {leaves: true}
    consequence: Nothing can read this version of the secret.
    fix: Check first that nothing still uses it.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: downtime
    types: [google_service_account]
    attribute: disabled
    direction: {becomes: true}
    consequence: Nothing can authenticate as the service account.
    fix: Check first that nothing still uses it.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  # Networks and compute
  - rule: access-opened
    types: [google_compute_firewall]
    actions: [create, update]
    scope: [network]
    each: allow
    direction: {opens: {sources: [/source_ranges], protocol: protocol, ports: [ports], targets: [/target_tags, /target_service_accounts]}}
    where: {/direction: [INGRESS, (empty), (unknown)], /disabled: {not: true}}
    consequence: Anyone who can reach the network can connect.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips:
      - {direction: INGRESS, source_ranges: [10.0.0.0/8], allow: [{protocol: tcp, ports: ["22"]}]}
      - {direction: INGRESS, source_ranges: [0.0.0.0/0], allow: [{protocol: tcp, ports: ["22"]}]}
    passes:
      - (absent)
      - {direction: INGRESS, source_ranges: [0.0.0.0/0], allow: [{protocol: tcp, ports: ["443"]}]}

  - rule: access-opened
    types: [google_container_cluster]
    attribute: master_authorized_networks_config.cidr_blocks.cidr_block
    direction: {becomes: (anywhere)}
    where: {private_cluster_config.enable_private_endpoint: {not: true}}
    was: {master_authorized_networks_config: (set)}
    consequence: Anyone can reach the Kubernetes API.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips: [192.0.2.0/24, 0.0.0.0/0]
    passes: [0.0.0.0/0, 192.0.2.0/24]

  - rule: access-opened
    types: [google_container_cluster]
    attribute: master_authorized_networks_config
    direction: {leaves: (set)}
    where: {private_cluster_config.enable_private_endpoint: {not: true}}
    consequence: Anyone can reach the Kubernetes API.
    fix: Keep the block.
    source: The provider's documentation of the resource
    trips: [[{}], []]
    passes: [[], [{}]]

  - rule: downtime
    types: [google_container_node_pool]
    attribute: [version, node_config.machine_type, node_config.image_type, node_config.disk_size_gb]
    direction: changes
    consequence: Every node is drained and replaced.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [small, large]
    passes: [small, small]

  - rule: downtime
    types: [google_compute_instance]
    attribute:
      [machine_type, min_cpu_platform, service_account.email, service_account.scopes, shielded_instance_config, enable_display]
    direction: changes
    where: {allow_stopping_for_update: true}
    was: {current_status: [RUNNING, (empty)]}
    consequence: The machine stops and starts again.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips:
      - {machine_type: e2-small, current_status: RUNNING, allow_stopping_for_update: true}
      - e2-medium
    passes:
      - {machine_type: e2-small, current_status: TERMINATED, allow_stopping_for_update: true}
      - e2-medium

  - rule: apply-will-fail
    types: [google_compute_instance]
    attribute: [machine_type, min_cpu_platform, service_account.email, service_account.scopes, shielded_instance_config]
    direction: changes
    where: {allow_stopping_for_update: {not: true}, desired_status: [RUNNING, (empty)]}
    was: {current_status: [RUNNING, (empty)]}
    consequence: The machine has to stop for this, and `allow_stopping_for_update` is not true.
    fix: Set `allow_stopping_for_update = true`.
    source: The provider's documentation of the resource
    trips:
      - {machine_type: e2-small, current_status: RUNNING}
      - e2-medium
    passes:
      - {machine_type: e2-small, current_status: TERMINATED}
      - e2-medium

  - rule: downtime
    types: [google_compute_instance]
    attribute: desired_status
    direction: {becomes: [TERMINATED, SUSPENDED]}
    was: {current_status: {not: [TERMINATED, SUSPENDED]}}
    consequence: The machine stops.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [RUNNING, TERMINATED]
    passes: [TERMINATED, RUNNING]

  - rule: access-opened
    types: [google_cloud_run_v2_service]
    attribute: invoker_iam_disabled
    direction: {becomes: true}
    consequence: Calls need no identity.
    fix: Leave it off, and grant `roles/run.invoker` to the callers.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: access-opened
    types: [google_cloud_run_v2_service]
    attribute: ingress
    direction: {becomes: INGRESS_TRAFFIC_ALL}
    was: {ingress: (set)}
    consequence: The service accepts requests straight from the internet.
    fix: Keep the ingress internal.
    source: The provider's documentation of the resource
    trips: [INGRESS_TRAFFIC_INTERNAL_ONLY, INGRESS_TRAFFIC_ALL]
    passes: [INGRESS_TRAFFIC_ALL, INGRESS_TRAFFIC_INTERNAL_ONLY]

  - rule: access-opened
    types: [google_compute_backend_service]
    attribute: iap.enabled
    direction: {leaves: true}
    consequence: Requests no longer need a sign-in.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [google_compute_backend_service]
    attribute: security_policy
    direction: {leaves: (set)}
    consequence: Cloud Armor no longer filters requests.
    fix: Keep the policy.
    source: The provider's documentation of the resource
    trips: [edge, null]
    passes: [edge, other]

  - rule: downtime
    types: [google_dns_managed_zone]
    attribute: dnssec_config.state
    direction: {leaves: "on"}
    consequence: Resolvers reject the zone for as long as the registrar still has its DS record.
    fix: Remove the DS record first, and wait for it to expire.
    source: The provider's documentation of the resource
    trips: ["on", "off"]
    passes: ["off", "on"]

  # Grants
  - rule: access-opened
    types: ["google_*_iam_member"]
    actions: [create, update]
    attribute: member
    direction: {becomes: [allUsers, allAuthenticatedUsers]}
    consequence: The role goes to everyone, or to every Google account.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips: ["group:team@example.com", allUsers]
    passes: [allUsers, "group:team@example.com"]

  - rule: access-opened
    types: ["google_*_iam_binding"]
    actions: [create, update]
    attribute: members
    direction: {becomes: [allUsers, allAuthenticatedUsers]}
    consequence: The role goes to everyone, or to every Google account.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips: ["group:team@example.com", allUsers]
    passes: [allUsers, "group:team@example.com"]

  - rule: access-opened
    types: ["google_*_iam_policy"]
    actions: [create, update]
    document: policy_data
    each: bindings
    attribute: members
    direction: {widens: {all-of: [role]}}
    where: {members: [allUsers, allAuthenticatedUsers]}
    consequence: The role goes to everyone, or to every Google account.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips:
      - {policy_data: '{"bindings": [{"role": "roles/viewer", "members": ["allUsers"]}]}'}
      - {policy_data: '{"bindings": [{"role": "roles/editor", "members": ["allUsers"]}]}'}
    passes:
      - {policy_data: '{"bindings": [{"role": "roles/viewer", "members": ["allUsers"]}]}'}
      - {policy_data: '{"bindings": [{"role": "roles/viewer", "members": ["group:team@example.com"]}]}'}

  - rule: access-opened
    types: ["google_*_iam_member"]
    attribute: member
    direction: {becomes: allUsers}
    was: {member: allAuthenticatedUsers}
    consequence: The role no longer needs a Google account.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips: [allAuthenticatedUsers, allUsers]
    passes: [allUsers, allAuthenticatedUsers]

  - rule: access-opened
    types: ["google_*_iam_binding"]
    attribute: members
    direction: {becomes: allUsers}
    was: {members: allAuthenticatedUsers}
    consequence: The role no longer needs a Google account.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips: [allAuthenticatedUsers, allUsers]
    passes: [allUsers, allAuthenticatedUsers]

  - rule: downtime
    types: [google_project_iam_policy, google_folder_iam_policy, google_organization_iam_policy]
    actions: [destroy]
    attribute: policy_data
    direction: {leaves: (set)}
    consequence: Every grant is removed, so your team can be locked out.
    fix: Use a `removed` block, which leaves the grants in place.
    source: The provider's documentation of the resource
    trips: [grants, (absent)]
    passes: [null, (absent)]

  - rule: takes-over
    types: [google_project_iam_policy, google_project_iam_binding]
    actions: [create]
    belongs-to: {project: google_project.project_id}
    attribute: project
    direction: {is: (set)}
    consequence: A policy replaces every grant on the project, and a binding every grant of its role.
    fix: Use `google_project_iam_member`, or import it.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [google_folder_iam_policy, google_folder_iam_binding]
    actions: [create]
    belongs-to: {folder: google_folder.name}
    attribute: folder
    direction: {is: (set)}
    consequence: A policy replaces every grant on the folder, and a binding every grant of its role.
    fix: Use `google_folder_iam_member`, or import it.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [google_organization_iam_policy, google_organization_iam_binding]
    actions: [create]
    attribute: org_id
    direction: {is: (set)}
    consequence: A policy replaces every grant on the organization, and a binding every grant of its role.
    fix: Use `google_organization_iam_member`, or import it.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [google_billing_account_iam_policy, google_billing_account_iam_binding]
    actions: [create]
    attribute: billing_account_id
    direction: {is: (set)}
    consequence: A policy replaces every grant on the billing account, and a binding every grant of its role.
    fix: Use `google_billing_account_iam_member`, or import it.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [google_storage_bucket_iam_policy, google_storage_bucket_iam_binding]
    actions: [create]
    belongs-to: {bucket: google_storage_bucket.name}
    attribute: bucket
    direction: {is: (set)}
    consequence: A policy replaces every grant on the bucket, and a binding every grant of its role.
    fix: Use `google_storage_bucket_iam_member`, or import it.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [google_bigquery_dataset_iam_policy, google_bigquery_dataset_iam_binding]
    actions: [create]
    belongs-to: {dataset_id: google_bigquery_dataset.dataset_id}
    attribute: dataset_id
    direction: {is: (set)}
    consequence: A policy replaces every grant on the dataset, and a binding every grant of its role.
    fix: Use `google_bigquery_dataset_iam_member`, or import it.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [google_service_account_iam_policy, google_service_account_iam_binding]
    actions: [create]
    belongs-to: {service_account_id: google_service_account.name}
    attribute: service_account_id
    direction: {is: (set)}
    consequence: A policy replaces every grant on the service account, and a binding every grant of its role.
    fix: Use `google_service_account_iam_member`, or import it.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [google_kms_crypto_key_iam_policy, google_kms_crypto_key_iam_binding]
    actions: [create]
    belongs-to: {crypto_key_id: google_kms_crypto_key.id}
    attribute: crypto_key_id
    direction: {is: (set)}
    consequence: A policy replaces every grant on the key, and a binding every grant of its role.
    fix: Use `google_kms_crypto_key_iam_member`, or import it.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [google_secret_manager_secret_iam_policy, google_secret_manager_secret_iam_binding]
    actions: [create]
    belongs-to: {secret_id: google_secret_manager_secret.secret_id}
    attribute: secret_id
    direction: {is: (set)}
    consequence: A policy replaces every grant on the secret, and a binding every grant of its role.
    fix: Use `google_secret_manager_secret_iam_member`, or import it.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [google_pubsub_topic_iam_policy, google_pubsub_topic_iam_binding]
    actions: [create]
    belongs-to: {topic: google_pubsub_topic.name}
    attribute: topic
    direction: {is: (set)}
    consequence: A policy replaces every grant on the topic, and a binding every grant of its role.
    fix: Use `google_pubsub_topic_iam_member`, or import it.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  # Names that must be unique
  - rule: apply-will-fail
    types: [google_compute_instance, google_compute_disk]
    actions: [replace]
    scope: [project, zone]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types:
      [google_compute_address, google_compute_subnetwork, google_compute_router, google_compute_region_instance_group_manager]
    actions: [replace]
    scope: [project, region]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types:
      [google_compute_instance_template, google_compute_network, google_compute_firewall, google_compute_global_address,
       google_compute_health_check, google_compute_backend_service, google_compute_ssl_certificate,
       google_compute_managed_ssl_certificate, google_sql_database_instance, google_pubsub_topic, google_pubsub_subscription]
    actions: [replace]
    scope: [project]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types: [google_container_cluster]
    actions: [replace]
    scope: [project, location]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types: [google_container_node_pool]
    actions: [replace]
    scope: [project, location, cluster]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types: [google_storage_bucket]
    actions: [replace]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]
