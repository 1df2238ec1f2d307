# What plangate knows about the AWS provider. docs/harm.md describes the format.

holds-data:
  [aws_db_instance, aws_db_snapshot, aws_db_cluster_snapshot, aws_rds_cluster, aws_rds_global_cluster, aws_dsql_cluster,
   aws_dynamodb_table, aws_dynamodb_global_table, aws_dynamodb_table_replica, aws_docdb_cluster, aws_docdbelastic_cluster,
   aws_neptune_cluster, aws_neptunegraph_graph, aws_redshift_cluster, aws_redshiftserverless_namespace, aws_elasticache_cluster,
   aws_elasticache_replication_group, aws_elasticache_serverless_cache, aws_memorydb_cluster, aws_opensearch_domain,
   aws_elasticsearch_domain, aws_opensearchserverless_collection, aws_timestreamwrite_database, aws_timestreamwrite_table,
   aws_timestreaminfluxdb_db_instance, aws_keyspaces_keyspace, aws_keyspaces_table, aws_qldb_ledger, aws_lightsail_database,
   aws_lightsail_bucket, aws_lightsail_disk, aws_s3_bucket, aws_s3_directory_bucket, aws_s3tables_table,
   aws_s3tables_table_bucket, aws_s3vectors_vector_bucket, aws_glacier_vault, aws_backup_vault, aws_ebs_volume, aws_ebs_snapshot,
   aws_efs_file_system, aws_fsx_lustre_file_system, aws_fsx_ontap_file_system, aws_fsx_ontap_volume, aws_fsx_openzfs_file_system,
   aws_fsx_openzfs_volume, aws_fsx_windows_file_system, aws_sqs_queue, aws_kinesis_stream, aws_kinesis_video_stream,
   aws_msk_cluster, aws_msk_serverless_cluster, aws_mq_broker, aws_cloudwatch_event_archive, aws_ecr_repository,
   aws_ecrpublic_repository, aws_codecommit_repository, aws_codeartifact_repository, aws_cloudwatch_log_group,
   aws_cloudtrail_event_data_store, aws_prometheus_workspace, aws_cognito_user_pool, aws_directory_service_directory, aws_kms_key,
   aws_kms_external_key, aws_cloudhsm_v2_cluster, aws_secretsmanager_secret, aws_acmpca_certificate_authority, aws_eks_cluster,
   aws_emr_cluster, aws_cloudformation_stack, aws_organizations_account, aws_route53_zone, aws_glue_catalog_database]

remains:
  - types:
      [aws_db_instance, aws_rds_cluster, aws_docdb_cluster, aws_neptune_cluster, aws_redshift_cluster, aws_lightsail_database]
    was: {skip_final_snapshot: true}
    say: no final snapshot
    example: {skip_final_snapshot: true}

  - types: [aws_db_instance, aws_rds_cluster, aws_docdb_cluster, aws_neptune_cluster, aws_redshift_cluster]
    was: {skip_final_snapshot: {not: true}, final_snapshot_identifier: (set)}
    say: final snapshot {}
    value: final_snapshot_identifier
    example: {final_snapshot_identifier: last}

  - types: [aws_db_instance, aws_rds_cluster]
    was: {delete_automated_backups: false, backup_retention_period: {above: 0}}
    say: automated backups are kept for up to {} days
    value: backup_retention_period
    example: {delete_automated_backups: false, backup_retention_period: 7}

  - types: [aws_elasticache_cluster, aws_elasticache_replication_group]
    was: {final_snapshot_identifier: (set)}
    say: final snapshot {}
    value: final_snapshot_identifier
    example: {final_snapshot_identifier: last}

  - types: [aws_elasticache_cluster, aws_elasticache_replication_group]
    was: {final_snapshot_identifier: (empty)}
    say: no final snapshot
    example: {final_snapshot_identifier: null}

  - types: [aws_memorydb_cluster]
    was: {final_snapshot_name: (set)}
    say: final snapshot {}
    value: final_snapshot_name
    example: {final_snapshot_name: last}

  - types: [aws_memorydb_cluster]
    was: {final_snapshot_name: (empty)}
    say: no final snapshot
    example: {final_snapshot_name: null}

  - types: [aws_ebs_volume]
    was: {final_snapshot: true}
    say: a final snapshot is taken
    example: {final_snapshot: true}

  - types: [aws_ebs_volume]
    was: {final_snapshot: {not: true}}
    say: no final snapshot
    example: {final_snapshot: false}

  - types: [aws_fsx_lustre_file_system, aws_fsx_ontap_volume, aws_fsx_openzfs_file_system, aws_fsx_windows_file_system]
    was: {skip_final_backup: true}
    say: no final backup
    example: {skip_final_backup: true}

  - types: [aws_fsx_lustre_file_system, aws_fsx_ontap_volume, aws_fsx_openzfs_file_system, aws_fsx_windows_file_system]
    was: {skip_final_backup: false}
    say: a final backup is taken
    example: {skip_final_backup: false}

  - types: [aws_dynamodb_table]
    was: {point_in_time_recovery.enabled: true}
    say: a system backup is kept for 35 days
    example: {point_in_time_recovery.enabled: true}

  - types: [aws_dynamodb_table]
    was: {point_in_time_recovery.enabled: false}
    say: no point-in-time recovery, so no final backup
    example: {point_in_time_recovery.enabled: false}

  - types: [aws_secretsmanager_secret]
    was: {recovery_window_in_days: {above: 0}}
    say: recoverable for {} days
    value: recovery_window_in_days
    example: {recovery_window_in_days: 30}

  - types: [aws_secretsmanager_secret]
    was: {recovery_window_in_days: 0}
    say: deleted at once, with no recovery window
    example: {recovery_window_in_days: 0}

  - types: [aws_kms_key, aws_kms_external_key]
    was: {deletion_window_in_days: {above: 0}}
    say: recoverable for {} days
    value: deletion_window_in_days
    example: {deletion_window_in_days: 7}

  - types: [aws_kms_key, aws_kms_external_key]
    was: {deletion_window_in_days: (empty)}
    say: recoverable for 30 days
    example: {deletion_window_in_days: null}

  - types: [aws_acmpca_certificate_authority]
    was: {permanent_deletion_time_in_days: {above: 0}}
    say: recoverable for {} days
    value: permanent_deletion_time_in_days
    example: {permanent_deletion_time_in_days: 30}

  - types: [aws_s3_bucket, aws_s3_directory_bucket]
    was: {force_destroy: true}
    say: "`force_destroy` deletes its objects"
    example: {force_destroy: true}

  - types: [aws_s3_bucket, aws_s3_directory_bucket]
    was: {force_destroy: {not: true}}
    say: the apply fails if the bucket is not empty
    example: {force_destroy: false}

  - types: [aws_backup_vault]
    was: {force_destroy: true}
    say: "`force_destroy` deletes its recovery points"
    example: {force_destroy: true}

  - types: [aws_backup_vault]
    was: {force_destroy: {not: true}}
    say: the apply fails if the vault is not empty
    example: {force_destroy: false}

  - types: [aws_ecr_repository]
    was: {force_delete: true}
    say: "`force_delete` deletes its images"
    example: {force_delete: true}

  - types: [aws_ecr_repository]
    was: {force_delete: {not: true}}
    say: the apply fails if the repository is not empty
    example: {force_delete: false}

  - types: [aws_route53_zone]
    was: {force_destroy: true}
    say: "`force_destroy` deletes its records"
    example: {force_destroy: true}

  - types: [aws_route53_zone]
    was: {force_destroy: {not: true}}
    say: the apply fails if the zone still has records
    example: {force_destroy: false}

  - types: [aws_cloudwatch_log_group]
    was: {skip_destroy: true}
    say: "`skip_destroy` leaves the log group in place"
    example: {skip_destroy: true}

  - types: [aws_organizations_account]
    was: {close_on_deletion: true}
    say: the account is closed, and recoverable for 90 days
    example: {close_on_deletion: true}

  - types: [aws_organizations_account]
    was: {close_on_deletion: {not: true}}
    say: the account only leaves the organization
    example: {close_on_deletion: false}

hazards:
  # Databases
  - rule: protection-removed
    types: [aws_db_instance]
    attribute: backup_retention_period
    direction: {becomes: 0}
    was: {backup_retention_period: {above: 0}}
    consequence: Automated backups stop, and the existing ones are deleted.
    fix: Keep at least one day, or take a manual snapshot first.
    source: Amazon RDS API reference, ModifyDBInstance
    trips: [14, 0]
    passes: [0, 14]

  - rule: data-loss
    types: [aws_db_instance]
    attribute: backup_retention_period
    direction: falls
    where: {backup_retention_period: {above: 0}}
    consequence: Backups older than the new limit are deleted.
    fix: Keep the old value, or take a manual snapshot first.
    source: Amazon RDS API reference, ModifyDBInstance
    trips: [14, 7]
    passes: [7, 14]

  - rule: data-loss
    types: [aws_rds_cluster, aws_docdb_cluster, aws_docdbelastic_cluster, aws_neptune_cluster]
    attribute: backup_retention_period
    direction: falls
    where: {backup_retention_period: {above: 0}}
    consequence: Backups older than the new limit are deleted.
    fix: Keep the old value, or take a manual snapshot first.
    source: The provider's documentation of the resource
    trips: [14, 7]
    passes: [7, 14]

  - rule: protection-removed
    types: [aws_redshift_cluster]
    attribute: automated_snapshot_retention_period
    direction: {becomes: 0}
    was: {automated_snapshot_retention_period: {above: 0}}
    consequence: Automated backups stop, and the existing ones are deleted.
    fix: Keep at least one day, or take a manual snapshot first.
    source: The provider's documentation of the resource
    trips: [14, 0]
    passes: [0, 14]

  - rule: data-loss
    types: [aws_redshift_cluster]
    attribute: automated_snapshot_retention_period
    direction: falls
    where: {automated_snapshot_retention_period: {above: 0}}
    consequence: Backups older than the new limit are deleted.
    fix: Keep the old value, or take a manual snapshot first.
    source: The provider's documentation of the resource
    trips: [14, 7]
    passes: [7, 14]

  - rule: protection-removed
    types: [aws_elasticache_cluster, aws_elasticache_replication_group, aws_elasticache_serverless_cache, aws_memorydb_cluster]
    attribute: snapshot_retention_limit
    direction: {becomes: 0}
    was: {snapshot_retention_limit: {above: 0}}
    consequence: Automated backups stop, and the existing ones are deleted.
    fix: Keep at least one day, or take a manual snapshot first.
    source: The provider's documentation of the resource
    trips: [14, 0]
    passes: [0, 14]

  - rule: data-loss
    types: [aws_elasticache_cluster, aws_elasticache_replication_group, aws_elasticache_serverless_cache, aws_memorydb_cluster]
    attribute: snapshot_retention_limit
    direction: falls
    where: {snapshot_retention_limit: {above: 0}}
    consequence: Backups older than the new limit are deleted.
    fix: Keep the old value, or take a manual snapshot first.
    source: The provider's documentation of the resource
    trips: [14, 7]
    passes: [7, 14]

  - rule: protection-removed
    types: [aws_lightsail_database]
    attribute: backup_retention_enabled
    direction: {leaves: true}
    consequence: Automated backups stop, and the existing ones are deleted.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types:
      [aws_db_instance, aws_rds_cluster, aws_docdb_cluster, aws_neptune_cluster, aws_redshift_cluster, aws_lightsail_database]
    attribute: skip_final_snapshot
    direction: {becomes: true}
    was: {skip_final_snapshot: false}
    consequence: A later destroy will leave no snapshot.
    fix: Set `final_snapshot_identifier` instead.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: protection-removed
    types: [aws_db_instance, aws_redshift_cluster]
    attribute: multi_az
    direction: {leaves: true}
    consequence: The standby is removed, so a failure of one zone stops the database.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: access-opened
    types:
      [aws_db_instance, aws_rds_cluster_instance, aws_rds_shard_group, aws_redshift_cluster, aws_redshiftserverless_workgroup,
       aws_lightsail_database, aws_mq_broker, aws_dms_replication_instance]
    actions: [create, update]
    scope: [identifier, cluster_identifier, workgroup_name, broker_name]
    attribute: publicly_accessible
    direction: {becomes: true}
    consequence: It gets a public address, and only its firewall rules keep others out.
    fix: Keep it private, and connect through the VPC.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: access-opened
    types: [aws_db_snapshot, aws_db_cluster_snapshot]
    actions: [create, update]
    attribute: shared_accounts
    direction: {becomes: all}
    consequence: Any AWS account can restore the snapshot and read its data.
    fix: List the accounts that need it.
    source: The provider's documentation of the resource
    trips: [[], all]
    passes: [all, []]

  - rule: downtime
    types: [aws_db_instance, aws_rds_cluster_instance, aws_docdb_cluster_instance, aws_neptune_cluster_instance, aws_rds_cluster]
    attribute: [instance_class, db_cluster_instance_class]
    direction: changes
    consequence: "The database restarts: at once with `apply_immediately`, or else in the next maintenance window."
    fix: Merge at a time when an interruption is acceptable.
    source: Amazon RDS API reference, ModifyDBInstance
    trips: [db.t3.micro, db.t3.large]
    passes: [db.t3.micro, db.t3.micro]

  - rule: downtime
    types: [aws_db_instance, aws_rds_cluster, aws_docdb_cluster, aws_neptune_cluster]
    attribute: engine_version
    direction: changes
    consequence: "The database is unavailable during the upgrade: at once with `apply_immediately`, or else in the next maintenance window."
    fix: Merge at a time when an interruption is acceptable.
    source: Amazon RDS API reference, ModifyDBInstance
    trips: ["15.4", "16.2"]
    passes: ["15.4", "15.4"]

  - rule: downtime
    types: [aws_redshift_cluster]
    attribute: [node_type, number_of_nodes]
    direction: changes
    consequence: The cluster is unavailable or read-only while it is resized.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [2, 4]
    passes: [2, 2]

  - rule: downtime
    types: [aws_elasticache_cluster, aws_elasticache_replication_group]
    attribute: [node_type, engine_version]
    direction: changes
    consequence: The nodes are swapped, and their connections drop.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [small, large]
    passes: [small, small]

  - rule: downtime
    types: [aws_mq_broker]
    attribute: [host_instance_type, engine_version]
    direction: changes
    consequence: "The broker restarts: at once with `apply_immediately`, or else in the next maintenance window."
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [small, large]
    passes: [small, small]

  - rule: downtime
    types: [aws_rds_instance_state, aws_ec2_instance_state]
    actions: [create, update]
    attribute: state
    direction: {becomes: stopped}
    consequence: The instance stops.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [running, stopped]
    passes: [stopped, running]

  - rule: apply-will-fail
    types: [aws_db_instance, aws_rds_cluster, aws_docdb_cluster, aws_neptune_cluster]
    actions: [destroy]
    attribute: skip_final_snapshot
    direction: {is: false}
    was: {final_snapshot_identifier: (empty)}
    consequence: The provider refuses the delete, because `final_snapshot_identifier` is not set.
    fix: Set `final_snapshot_identifier` in a pull request of its own first.
    source: The provider's documentation of the resource
    trips: [false, (absent)]
    passes: [{skip_final_snapshot: false, final_snapshot_identifier: last}, (absent)]

  - rule: data-loss
    types: [aws_dynamodb_table]
    attribute: ttl.enabled
    direction: {becomes: true}
    consequence: Every item whose TTL attribute lies in the past is deleted.
    fix: Check that the attribute holds a time of expiry, and not one of creation.
    source: Amazon DynamoDB API reference, UpdateTimeToLive
    trips: [false, true]
    passes: [true, false]

  - rule: data-loss
    types: [aws_dynamodb_table, aws_dynamodb_global_table]
    attribute: replica.region_name
    direction: loses
    consequence: The table in that region is deleted.
    fix: Keep the `replica` block until nothing uses that region.
    source: Amazon DynamoDB API reference, UpdateTable
    trips: [{replica: [{region_name: eu-west-1}]}, {replica: []}]
    passes: [{replica: []}, {replica: [{region_name: eu-west-1}]}]

  - rule: protection-removed
    types: [aws_dynamodb_table]
    attribute: point_in_time_recovery.enabled
    direction: {leaves: true}
    consequence: The table can no longer be restored to an earlier time.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [aws_dynamodb_table_replica]
    attribute: point_in_time_recovery
    direction: {leaves: true}
    consequence: The replica can no longer be restored to an earlier time.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [aws_keyspaces_table]
    attribute: point_in_time_recovery.status
    direction: {leaves: ENABLED}
    consequence: The table can no longer be restored to an earlier time.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [ENABLED, DISABLED]
    passes: [DISABLED, ENABLED]

  - rule: data-loss
    types: [aws_dynamodb_table]
    attribute: point_in_time_recovery.recovery_period_in_days
    direction: falls
    where: {point_in_time_recovery.recovery_period_in_days: {above: 0}}
    consequence: Restore points older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [30, 7]
    passes: [7, 30]

  - rule: data-loss
    types: [aws_timestreamwrite_table]
    attribute: retention_properties.magnetic_store_retention_period_in_days
    direction: falls
    consequence: Records older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [30, 7]
    passes: [7, 30]

  # Deletion protection
  - rule: protection-removed
    types:
      [aws_db_instance, aws_rds_cluster, aws_rds_global_cluster, aws_docdb_cluster, aws_docdb_global_cluster, aws_neptune_cluster,
       aws_neptune_global_cluster, aws_neptunegraph_graph, aws_qldb_ledger, aws_eks_cluster, aws_cognito_user_pool,
       aws_verifiedpermissions_policy_store, aws_dynamodb_table, aws_dynamodb_table_replica, aws_lb, aws_alb,
       aws_networkfirewall_firewall, aws_cloudtrail_event_data_store, aws_cloudwatch_log_group, aws_dsql_cluster, aws_instance,
       aws_emr_cluster]
    attribute:
      [deletion_protection, deletion_protection_enabled, enable_deletion_protection, delete_protection,
       termination_protection_enabled, disable_api_termination, termination_protection]
    direction: {leaves: [true, ACTIVE, ENABLED]}
    consequence: It can now be deleted.
    fix: Leave it on, unless you are about to destroy the resource.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: apply-will-fail
    types:
      [aws_db_instance, aws_rds_cluster, aws_rds_global_cluster, aws_docdb_cluster, aws_docdb_global_cluster, aws_neptune_cluster,
       aws_neptune_global_cluster, aws_qldb_ledger, aws_eks_cluster, aws_cognito_user_pool, aws_verifiedpermissions_policy_store,
       aws_dynamodb_table, aws_dynamodb_table_replica, aws_lb, aws_alb, aws_networkfirewall_firewall,
       aws_cloudtrail_event_data_store]
    actions: [destroy]
    attribute:
      [deletion_protection, deletion_protection_enabled, enable_deletion_protection, delete_protection,
       termination_protection_enabled]
    direction: {is: [true, ACTIVE, ENABLED]}
    consequence: The delete will be refused.
    fix: Turn deletion protection off in a pull request of its own first.
    source: The provider's documentation of the resource
    trips: [true, (absent)]
    passes: [false, (absent)]

  - rule: apply-will-fail
    types: [aws_instance, aws_dsql_cluster]
    actions: [destroy]
    attribute: [disable_api_termination, deletion_protection_enabled]
    direction: {is: true}
    was: {force_destroy: {not: true}}
    consequence: The delete will be refused.
    fix: Turn deletion protection off in a pull request of its own first.
    source: The provider's documentation of the resource
    trips: [true, (absent)]
    passes: [false, (absent)]

  - rule: apply-will-fail
    types: [aws_cloudwatch_log_group]
    actions: [destroy]
    attribute: deletion_protection_enabled
    direction: {is: true}
    was: {skip_destroy: {not: true}}
    consequence: The delete will be refused.
    fix: Turn deletion protection off in a pull request of its own first.
    source: The provider's documentation of the resource
    trips: [true, (absent)]
    passes: [false, (absent)]

  - rule: apply-will-fail
    types: [aws_emr_cluster]
    actions: [destroy]
    attribute: termination_protection
    direction: {is: true}
    consequence: The delete will be refused.
    fix: Turn deletion protection off in a pull request of its own first.
    source: The provider's documentation of the resource
    trips: [true, (absent)]
    passes: [false, (absent)]

  - rule: protection-removed
    types: [aws_s3_bucket, aws_s3_directory_bucket, aws_backup_vault, aws_route53_zone, aws_ecr_repository]
    attribute: [force_destroy, force_delete]
    direction: {becomes: true}
    consequence: A later destroy will delete everything in it, where today it would fail.
    fix: Leave it off, unless you are about to destroy the resource.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: protection-removed
    types: [aws_secretsmanager_secret]
    attribute: recovery_window_in_days
    direction: {becomes: 0}
    consequence: A later destroy will delete the secret at once, with no way back.
    fix: Keep a window of at least 7 days.
    source: The provider's documentation of the resource
    trips: [30, 0]
    passes: [0, 30]

  # Storage and backups
  - rule: data-loss
    types: [aws_s3_bucket_lifecycle_configuration]
    actions: [create, update]
    belongs-to: {bucket: aws_s3_bucket.bucket}
    scope: [bucket]
    each: rule
    attribute: expiration.days
    direction:
      widens:
        any-of: [[prefix, filter.prefix, filter.and.prefix]]
        all-of: [filter.tag.key, filter.tag.value, filter.and.tags, filter.object_size_less_than,
                 filter.and.object_size_less_than]
        at-least: [expiration.days, [filter.object_size_greater_than, filter.and.object_size_greater_than]]
    where: {status: Enabled, expiration.days: {above: 0}}
    consequence: Objects older than that are deleted, also those that are there today.
    fix: Narrow the rule with a filter, or export the objects first.
    source: Amazon S3 API reference, PutBucketLifecycleConfiguration
    trips:
      - {rule: [{status: Enabled, expiration.days: 90}]}
      - {rule: [{status: Enabled, expiration.days: 1}]}
    passes:
      - {rule: [{status: Enabled, expiration.days: 90, prefix: logs/}]}
      - {rule: [{status: Enabled, expiration.days: 90, filter.prefix: logs/old/}]}

  - rule: data-loss
    types: [aws_s3_bucket_lifecycle_configuration]
    actions: [create, update]
    belongs-to: {bucket: aws_s3_bucket.bucket}
    scope: [bucket]
    each: rule
    attribute: expiration.date
    direction:
      widens:
        any-of: [[prefix, filter.prefix, filter.and.prefix]]
        all-of: [filter.tag.key, filter.tag.value, filter.and.tags, filter.object_size_less_than,
                 filter.and.object_size_less_than]
        at-least: [expiration.date, [filter.object_size_greater_than, filter.and.object_size_greater_than]]
    where: {status: Enabled, expiration.date: (set)}
    consequence: From that date on, every object that the rule matches is deleted.
    fix: Narrow the rule with a filter, or export the objects first.
    source: Amazon S3 API reference, PutBucketLifecycleConfiguration
    trips:
      - (absent)
      - {rule: [{status: Enabled, expiration.date: "2030-01-01T00:00:00Z"}]}
    passes:
      - {rule: [{status: Enabled, expiration.date: "2030-01-01T00:00:00Z"}]}
      - {rule: [{status: Enabled, expiration.date: "2031-01-01T00:00:00Z"}]}

  - rule: data-loss
    types: [aws_s3_bucket_lifecycle_configuration]
    actions: [create, update]
    belongs-to: {bucket: aws_s3_bucket.bucket}
    scope: [bucket]
    each: rule
    attribute: noncurrent_version_expiration.noncurrent_days
    direction:
      widens:
        any-of: [[prefix, filter.prefix, filter.and.prefix]]
        all-of: [filter.tag.key, filter.tag.value, filter.and.tags, filter.object_size_less_than,
                 filter.and.object_size_less_than]
        at-least: [noncurrent_version_expiration.noncurrent_days, noncurrent_version_expiration.newer_noncurrent_versions,
                   [filter.object_size_greater_than, filter.and.object_size_greater_than]]
    where: {status: Enabled, noncurrent_version_expiration.noncurrent_days: {above: 0}}
    consequence: Earlier versions of objects are deleted after that many days.
    fix: Narrow the rule with a filter, or export the objects first.
    source: Amazon S3 API reference, PutBucketLifecycleConfiguration
    trips:
      - {rule: [{status: Enabled, noncurrent_version_expiration.noncurrent_days: 90}]}
      - {rule: [{status: Enabled, noncurrent_version_expiration.noncurrent_days: 7}]}
    passes:
      - {rule: [{status: Enabled, noncurrent_version_expiration.noncurrent_days: 7}]}
      - {rule: [{status: Enabled, noncurrent_version_expiration.noncurrent_days: 90}]}

  - rule: data-loss
    types: [aws_s3_bucket]
    each: lifecycle_rule
    attribute: expiration.days
    direction: {widens: {any-of: [[prefix]], all-of: [tags], at-least: [expiration.days]}}
    where: {enabled: true, expiration.days: {above: 0}}
    consequence: Objects older than that are deleted, also those that are there today.
    fix: Narrow the rule with a filter, or export the objects first.
    source: Amazon S3 API reference, PutBucketLifecycleConfiguration
    trips:
      - {lifecycle_rule: []}
      - {lifecycle_rule: [{enabled: true, expiration.days: 7}]}
    passes:
      - {lifecycle_rule: []}
      - {lifecycle_rule: [{enabled: false, expiration.days: 7}]}

  - rule: protection-removed
    types: [aws_s3_bucket_versioning]
    actions: [update, destroy]
    belongs-to: {bucket: aws_s3_bucket.bucket}
    scope: [bucket]
    attribute: versioning_configuration.status
    direction: {leaves: Enabled}
    consequence: An object that is overwritten or deleted can no longer be brought back.
    fix: Keep versioning enabled.
    source: The provider's documentation of the resource
    trips: [Enabled, Suspended]
    passes: [Suspended, Enabled]

  - rule: protection-removed
    types: [aws_s3_bucket]
    attribute: versioning.enabled
    direction: {leaves: true}
    consequence: An object that is overwritten or deleted can no longer be brought back.
    fix: Keep versioning enabled.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [aws_s3_bucket_replication_configuration]
    attribute: rule.status
    direction: {leaves: Enabled}
    consequence: New objects are no longer copied to the other bucket.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [Enabled, Disabled]
    passes: [Disabled, Enabled]

  - rule: irreversible
    types: [aws_s3_bucket_object_lock_configuration]
    actions: [create, update]
    scope: [bucket]
    attribute: rule.default_retention.mode
    direction: {becomes: COMPLIANCE}
    consequence: Nobody, not even the root user, can delete a new object until its retention ends.
    fix: Try the setting with `GOVERNANCE` first.
    source: The provider's documentation of the resource
    trips: [GOVERNANCE, COMPLIANCE]
    passes: [COMPLIANCE, GOVERNANCE]

  - rule: protection-removed
    types: [aws_s3_bucket_object_lock_configuration]
    attribute: rule
    direction: {leaves: (set)}
    consequence: New objects are no longer locked against deletion.
    fix: Keep the block.
    source: The provider's documentation of the resource
    trips: [[{}], []]
    passes: [[], [{}]]

  - rule: access-opened
    types: [aws_s3_bucket_public_access_block]
    scope: [bucket]
    attribute: [block_public_policy, restrict_public_buckets, block_public_acls, ignore_public_acls]
    direction: {leaves: true}
    consequence: A public policy or ACL can now take effect on the bucket.
    fix: Leave it on, and share objects with signed URLs or through CloudFront.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: access-opened
    types: [aws_s3_bucket_public_access_block]
    actions: [destroy]
    belongs-to: {bucket: aws_s3_bucket.bucket}
    scope: [bucket]
    attribute: [block_public_policy, restrict_public_buckets, block_public_acls, ignore_public_acls]
    direction: {leaves: true}
    was: {skip_destroy: {not: true}}
    consequence: A public policy or ACL can now take effect on the bucket.
    fix: Keep the block, and share objects with signed URLs or through CloudFront.
    source: The provider's documentation of the resource
    trips: [true, (absent)]
    passes: [false, (absent)]

  - rule: access-opened
    types: [aws_s3_bucket_public_access_block]
    actions: [create]
    belongs-to: {bucket: aws_s3_bucket.bucket}
    scope: [bucket]
    attribute: [block_public_policy, restrict_public_buckets, block_public_acls, ignore_public_acls]
    direction: {is: false}
    consequence: A public policy or ACL can take effect on the bucket.
    fix: Turn it on, and share objects with signed URLs or through CloudFront.
    source: The provider's documentation of the resource
    trips: [(absent), false]
    passes: [(absent), true]

  - rule: access-opened
    types: [aws_s3_account_public_access_block]
    actions: [update, destroy]
    attribute: [block_public_policy, restrict_public_buckets, block_public_acls, ignore_public_acls]
    direction: {leaves: true}
    consequence: A public policy or ACL can now take effect on any bucket of the account.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: access-opened
    types: [aws_s3_bucket_acl, aws_s3_bucket]
    actions: [create, update]
    scope: [bucket]
    attribute: acl
    direction: {becomes: [public-read, public-read-write, authenticated-read]}
    consequence: Anyone can list or use the bucket.
    fix: Keep the ACL `private`.
    source: The provider's documentation of the resource
    trips: [private, public-read]
    passes: [public-read, private]

  - rule: access-opened
    types: [aws_s3_bucket_acl, aws_s3_bucket]
    attribute: acl
    direction: {becomes: public-read-write}
    was: {acl: [public-read, authenticated-read]}
    consequence: Anyone can now write to the bucket too.
    fix: Keep the ACL `private`.
    source: The provider's documentation of the resource
    trips: [public-read, public-read-write]
    passes: [public-read-write, public-read]

  - rule: access-opened
    types: [aws_s3_bucket_acl]
    actions: [create, update]
    scope: [bucket]
    attribute: access_control_policy.grant.grantee.uri
    direction: {becomes: {like: "*/groups/global/*"}}
    consequence: Anyone can list or use the bucket.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips: [null, "http://acs.amazonaws.com/groups/global/AllUsers"]
    passes: [null, "http://acs.amazonaws.com/groups/s3/LogDelivery"]

  - rule: protection-removed
    types: [aws_fsx_lustre_file_system, aws_fsx_ontap_file_system, aws_fsx_openzfs_file_system, aws_fsx_windows_file_system]
    attribute: automatic_backup_retention_days
    direction: {becomes: 0}
    was: {automatic_backup_retention_days: {above: 0}}
    consequence: Automated backups stop, and the existing ones are deleted.
    fix: Keep at least one day, or take a manual snapshot first.
    source: The provider's documentation of the resource
    trips: [14, 0]
    passes: [0, 14]

  - rule: data-loss
    types: [aws_fsx_lustre_file_system, aws_fsx_ontap_file_system, aws_fsx_openzfs_file_system, aws_fsx_windows_file_system]
    attribute: automatic_backup_retention_days
    direction: falls
    where: {automatic_backup_retention_days: {above: 0}}
    consequence: Backups older than the new limit are deleted.
    fix: Keep the old value, or take a manual snapshot first.
    source: The provider's documentation of the resource
    trips: [14, 7]
    passes: [7, 14]

  - rule: protection-removed
    types: [aws_efs_backup_policy]
    attribute: backup_policy.status
    direction: {leaves: ENABLED}
    consequence: Automatic backups of the file system stop.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [ENABLED, DISABLED]
    passes: [DISABLED, ENABLED]

  - rule: protection-removed
    types: [aws_dlm_lifecycle_policy]
    attribute: state
    direction: {leaves: ENABLED}
    consequence: The policy takes no more snapshots.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [ENABLED, DISABLED]
    passes: [DISABLED, ENABLED]

  - rule: protection-removed
    types: [aws_backup_plan]
    each: rule
    match-by: rule_name
    attribute: lifecycle.delete_after
    direction: falls
    unlimited: [0, (empty)]
    consequence: New backups are deleted sooner.
    fix: Keep the old value.
    source: The provider's documentation of the resource
    trips:
      - {rule: [{rule_name: daily, lifecycle.delete_after: 35}, {rule_name: yearly, lifecycle.delete_after: 365}]}
      - {rule: [{rule_name: daily, lifecycle.delete_after: 1}, {rule_name: yearly, lifecycle.delete_after: 365}]}
    passes:
      - {rule: [{rule_name: daily, lifecycle.delete_after: 1}, {rule_name: yearly, lifecycle.delete_after: 365}]}
      - {rule: [{rule_name: daily, lifecycle.delete_after: 35}, {rule_name: yearly, lifecycle.delete_after: 365}]}

  - rule: protection-removed
    types: [aws_instance]
    attribute: root_block_device.delete_on_termination
    direction: {becomes: true}
    was: {root_block_device.delete_on_termination: false}
    consequence: The volume will be deleted with the instance.
    fix: Leave it off.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: irreversible
    types: [aws_backup_vault_lock_configuration]
    actions: [create, update]
    scope: [backup_vault_name]
    attribute: changeable_for_days
    direction: {becomes: {above: 0}}
    consequence: After that many days, nobody can change or remove the lock.
    fix: Leave `changeable_for_days` out for a lock that can be removed.
    source: The provider's documentation of the resource
    trips: [null, 3]
    passes: [3, null]

  - rule: irreversible
    types: [aws_glacier_vault_lock]
    actions: [create, update]
    attribute: complete_lock
    direction: {becomes: true}
    consequence: The policy of the vault can never be changed or removed.
    fix: Make sure that you want this for good.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: apply-will-fail
    types: [aws_ebs_volume]
    attribute: size
    direction: falls
    consequence: The size can only grow.
    fix: Keep the size, or create a smaller one and copy the data.
    source: Amazon EC2 API reference, ModifyVolume
    trips: [100, 50]
    passes: [50, 100]

  - rule: apply-will-fail
    types: [aws_msk_cluster]
    attribute: broker_node_group_info.storage_info.ebs_storage_info.volume_size
    direction: falls
    consequence: The size can only grow.
    fix: Keep the size, or create a smaller one and copy the data.
    source: The provider's documentation of the resource
    trips: [100, 50]
    passes: [50, 100]

  - rule: protection-removed
    types: [aws_ebs_encryption_by_default]
    attribute: enabled
    direction: {leaves: true}
    consequence: New volumes in this region are no longer encrypted.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: access-opened
    types: [aws_ebs_snapshot_block_public_access, aws_ec2_image_block_public_access]
    attribute: state
    direction: {becomes: unblocked}
    consequence: Snapshots or images of this account can now be made public.
    fix: Keep sharing blocked.
    source: The provider's documentation of the resource
    trips: [block-new-sharing, unblocked]
    passes: [unblocked, block-new-sharing]

  - rule: access-opened
    types: [aws_ami_launch_permission]
    actions: [create, update]
    scope: [image_id]
    attribute: group
    direction: {becomes: all}
    consequence: Any AWS account can launch the image and read its disks.
    fix: List the accounts that need it.
    source: The provider's documentation of the resource
    trips: [null, all]
    passes: [all, null]

  - rule: data-loss
    types: [aws_ecr_lifecycle_policy]
    actions: [create, update]
    belongs-to: {repository: aws_ecr_repository.name}
    scope: [repository]
    document: policy
    each: rules
    attribute: selection.countNumber
    direction:
      widens:
        any-of: [[selection.tagPrefixList, selection.tagPatternList]]
        all-of: [selection.countType, selection.tagStatus]
        at-least: [selection.countNumber]
    where: {selection.tagStatus: [tagged, any], action.type: {not: transition}}
    consequence: Tagged images beyond that number or age are deleted, also those that are deployed.
    fix: Limit the rule to untagged images, or to a tag prefix.
    source: Amazon ECR user guide, Lifecycle policies
    trips:
      - {policy: '{"rules": [{"selection": {"tagStatus": "any", "countType": "imageCountMoreThan", "countNumber": 100}}]}'}
      - {policy: '{"rules": [{"selection": {"tagStatus": "any", "countType": "imageCountMoreThan", "countNumber": 5}}]}'}
    passes:
      - {policy: '{"rules": [{"selection": {"tagStatus": "any", "countType": "imageCountMoreThan", "countNumber": 5}}]}'}
      - {policy: '{"rules": [{"selection": {"tagStatus": "any", "countType": "imageCountMoreThan", "countNumber": 100}}]}'}

  - rule: protection-removed
    types: [aws_ecr_repository]
    attribute: image_tag_mutability
    direction: {leaves: [IMMUTABLE, IMMUTABLE_WITH_EXCLUSION]}
    consequence: A tag can now be moved to another image.
    fix: Keep tags immutable.
    source: The provider's documentation of the resource
    trips: [IMMUTABLE, MUTABLE]
    passes: [MUTABLE, IMMUTABLE]

  # Logs, queues and streams
  - rule: data-loss
    types: [aws_cloudwatch_log_group]
    attribute: retention_in_days
    direction: falls
    unlimited: [0, (empty)]
    consequence: Log events older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: Amazon CloudWatch Logs API reference, PutRetentionPolicy
    trips: [365, 7]
    passes: [7, 365]

  - rule: data-loss
    types: [aws_sqs_queue]
    attribute: message_retention_seconds
    direction: falls
    consequence: Waiting messages older than the new limit are deleted.
    fix: Keep the old value, or drain the queue first.
    source: Amazon SQS API reference, SetQueueAttributes
    trips: [1209600, 60]
    passes: [60, 1209600]

  - rule: data-loss
    types: [aws_kinesis_stream, aws_cloudtrail_event_data_store]
    attribute: retention_period
    direction: falls
    consequence: Records older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [168, 24]
    passes: [24, 168]

  - rule: data-loss
    types: [aws_cloudwatch_event_archive]
    attribute: retention_days
    direction: falls
    unlimited: [0, (empty)]
    consequence: Archived events older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [30, 7]
    passes: [7, 30]

  - rule: data-loss
    types: [aws_prometheus_workspace_configuration, aws_config_retention_configuration]
    attribute: retention_period_in_days
    direction: falls
    consequence: Data older than the new limit is deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [150, 30]
    passes: [30, 150]

  - rule: protection-removed
    types: [aws_cloudtrail]
    attribute: [enable_logging, enable_log_file_validation, is_multi_region_trail]
    direction: {leaves: true}
    consequence: The audit trail will have gaps, or can be altered unnoticed.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [aws_guardduty_detector]
    attribute: enable
    direction: {leaves: true}
    consequence: Threat detection stops in this region.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [aws_config_configuration_recorder_status]
    attribute: is_enabled
    direction: {leaves: true}
    consequence: Changes to resources are no longer recorded.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  # Networks
  - rule: access-opened
    types: [aws_security_group, aws_default_security_group]
    actions: [create, update]
    scope: [id]
    each: ingress
    direction: {opens: {sources: [cidr_blocks, ipv6_cidr_blocks], protocol: protocol, range: [from_port, to_port]}}
    consequence: Anyone who can reach the network can connect.
    fix: Allow only the address ranges that need access.
    source: Amazon EC2 API reference, AuthorizeSecurityGroupIngress
    trips:
      - {ingress: [{protocol: tcp, from_port: 22, to_port: 22, cidr_blocks: [10.0.0.0/8]}]}
      - {ingress: [{protocol: tcp, from_port: 22, to_port: 22, cidr_blocks: [0.0.0.0/0]}]}
    passes:
      - (absent)
      - {ingress: [{protocol: tcp, from_port: 443, to_port: 443, cidr_blocks: [0.0.0.0/0]}]}

  - rule: access-opened
    types: [aws_security_group_rule]
    actions: [create, update]
    scope: [security_group_id]
    direction: {opens: {sources: [cidr_blocks, ipv6_cidr_blocks], protocol: protocol, range: [from_port, to_port]}}
    where: {type: ingress}
    consequence: Anyone who can reach the network can connect.
    fix: Allow only the address ranges that need access.
    source: Amazon EC2 API reference, AuthorizeSecurityGroupIngress
    trips:
      - (absent)
      - {type: ingress, protocol: "-1", from_port: 0, to_port: 0, cidr_blocks: [0.0.0.0/0]}
    passes:
      - (absent)
      - {type: egress, protocol: "-1", from_port: 0, to_port: 0, cidr_blocks: [0.0.0.0/0]}

  - rule: access-opened
    types: [aws_vpc_security_group_ingress_rule]
    actions: [create, update]
    scope: [security_group_id]
    direction: {opens: {sources: [cidr_ipv4, cidr_ipv6], protocol: ip_protocol, range: [from_port, to_port]}}
    consequence: Anyone who can reach the network can connect.
    fix: Allow only the address ranges that need access.
    source: Amazon EC2 API reference, AuthorizeSecurityGroupIngress
    trips:
      - (absent)
      - {ip_protocol: tcp, from_port: 5432, to_port: 5432, cidr_ipv6: "::/0"}
    passes:
      - (absent)
      - {ip_protocol: icmp, from_port: 8, to_port: 0, cidr_ipv4: 0.0.0.0/0}

  - rule: access-opened
    types: [aws_eks_cluster]
    attribute: vpc_config.public_access_cidrs
    direction: {becomes: [(anywhere), (empty)]}
    where: {vpc_config.endpoint_public_access: true}
    consequence: Anyone can reach the Kubernetes API.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips:
      - {vpc_config: [{endpoint_public_access: false, public_access_cidrs: [0.0.0.0/0]}]}
      - {vpc_config: [{endpoint_public_access: true, public_access_cidrs: [0.0.0.0/0]}]}
    passes:
      - {vpc_config: [{endpoint_public_access: false, public_access_cidrs: [0.0.0.0/0]}]}
      - {vpc_config: [{endpoint_public_access: true, public_access_cidrs: [192.0.2.0/24]}]}

  - rule: access-opened
    types: [aws_vpc_block_public_access_options]
    attribute: internet_gateway_block_mode
    direction: {becomes: "off"}
    consequence: Internet gateways of this account accept traffic again.
    fix: Add an exclusion for the one VPC that needs it.
    source: The provider's documentation of the resource
    trips: [block-ingress, "off"]
    passes: ["off", block-ingress]

  - rule: access-opened
    types: [aws_emr_block_public_access_configuration]
    attribute: block_public_security_group_rules
    direction: {leaves: true}
    consequence: Clusters can now start with ports that are open to anyone.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [aws_cloudfront_distribution]
    attribute: web_acl_id
    direction: {leaves: (set)}
    consequence: The web application firewall no longer filters requests.
    fix: Keep the web ACL.
    source: The provider's documentation of the resource
    trips: [acl-1, null]
    passes: [acl-1, acl-2]

  - rule: downtime
    types: [aws_cloudfront_distribution]
    attribute: enabled
    direction: {leaves: true}
    consequence: The distribution stops answering requests.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: downtime
    types: [aws_globalaccelerator_accelerator]
    attribute: enabled
    direction: {leaves: true}
    consequence: The accelerator stops accepting traffic.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  # Policies and permissions
  - rule: access-opened
    types: [aws_iam_role]
    actions: [create, update]
    scope: [name]
    document: assume_role_policy
    direction: admits-anyone
    consequence: Anyone can assume the role.
    fix: Name the principals that need access, or add a condition that limits them.
    source: "AWS IAM user guide, JSON policy elements: Principal"
    trips:
      - {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*"}]}'}
    passes:
      - {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*", "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}

  - rule: access-opened
    types: [aws_s3_bucket_policy, aws_s3_bucket]
    actions: [create, update]
    scope: [bucket]
    document: policy
    direction: admits-anyone
    consequence: Anyone can use the bucket, unless a public access block prevents it.
    fix: Name the principals that need access, or add a condition that limits them.
    source: "AWS IAM user guide, JSON policy elements: Principal"
    trips:
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*"}]}'}
    passes:
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*", "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}

  - rule: access-opened
    types:
      [aws_sqs_queue, aws_sqs_queue_policy, aws_sns_topic, aws_sns_topic_policy, aws_kms_key, aws_kms_key_policy,
       aws_kms_external_key, aws_kms_replica_key, aws_secretsmanager_secret, aws_secretsmanager_secret_policy,
       aws_ecr_repository_policy, aws_ecr_registry_policy, aws_backup_vault_policy, aws_cloudwatch_event_bus_policy,
       aws_dynamodb_resource_policy, aws_kinesis_resource_policy, aws_glue_resource_policy, aws_s3_access_point,
       aws_s3control_access_point_policy, aws_codebuild_resource_policy, aws_acmpca_policy]
    actions: [create, update]
    document: policy
    direction: admits-anyone
    consequence: Anyone with an AWS account can use it.
    fix: Name the principals that need access, or add a condition that limits them.
    source: "AWS IAM user guide, JSON policy elements: Principal"
    trips:
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*"}]}'}
    passes:
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*", "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}

  - rule: access-opened
    types: [aws_api_gateway_rest_api_policy, aws_efs_file_system_policy]
    document: policy
    direction: admits-anyone
    consequence: Anyone who can reach it can use it.
    fix: Name the principals that need access, or add a condition that limits them.
    source: "AWS IAM user guide, JSON policy elements: Principal"
    trips:
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*"}]}'}
    passes:
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*", "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}

  - rule: access-opened
    types: [aws_codeartifact_domain_permissions_policy, aws_codeartifact_repository_permissions_policy]
    actions: [create, update]
    document: policy_document
    direction: admits-anyone
    consequence: Anyone with an AWS account can use it.
    fix: Name the principals that need access, or add a condition that limits them.
    source: "AWS IAM user guide, JSON policy elements: Principal"
    trips:
      - {policy_document: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {policy_document: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*"}]}'}
    passes:
      - {policy_document: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {policy_document: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*", "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}

  - rule: access-opened
    types: [aws_glacier_vault, aws_cloudwatch_log_destination_policy]
    actions: [create, update]
    document: access_policy
    direction: admits-anyone
    consequence: Anyone with an AWS account can use it.
    fix: Name the principals that need access, or add a condition that limits them.
    source: "AWS IAM user guide, JSON policy elements: Principal"
    trips:
      - {access_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {access_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*"}]}'}
    passes:
      - {access_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {access_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*", "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}

  - rule: access-opened
    types: [aws_opensearch_domain, aws_elasticsearch_domain]
    actions: [create, update]
    scope: [domain_name]
    document: access_policies
    direction: admits-anyone
    where: {/vpc_options: (empty), /advanced_security_options.enabled: [false, (empty), (unknown)]}
    consequence: Anyone can query the domain.
    fix: Name the principals that need access, or add a condition that limits them.
    source: "AWS IAM user guide, JSON policy elements: Principal"
    trips:
      - {access_policies: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {access_policies: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*"}]}'}
    passes:
      - {access_policies: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {access_policies: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": "*", "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}

  - rule: access-opened
    types: [aws_iam_role]
    document: assume_role_policy
    direction: drops-condition
    consequence: The principal gets access in cases that the condition ruled out.
    fix: Keep the condition.
    source: "AWS IAM user guide, JSON policy elements: Condition"
    trips:
      - {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}, "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}
      - {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
    passes:
      - {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}, "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}

  - rule: access-opened
    types:
      [aws_s3_bucket_policy, aws_s3_bucket, aws_sqs_queue, aws_sqs_queue_policy, aws_sns_topic, aws_sns_topic_policy, aws_kms_key,
       aws_kms_key_policy, aws_kms_external_key, aws_kms_replica_key, aws_secretsmanager_secret, aws_secretsmanager_secret_policy,
       aws_ecr_repository_policy, aws_ecr_registry_policy, aws_backup_vault_policy, aws_cloudwatch_event_bus_policy,
       aws_dynamodb_resource_policy, aws_kinesis_resource_policy, aws_glue_resource_policy, aws_s3_access_point,
       aws_s3control_access_point_policy, aws_codebuild_resource_policy, aws_acmpca_policy]
    document: policy
    direction: drops-condition
    consequence: The principal gets access in cases that the condition ruled out.
    fix: Keep the condition.
    source: "AWS IAM user guide, JSON policy elements: Condition"
    trips:
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}, "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
    passes:
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}}]}'}
      - {policy: '{"Statement": [{"Effect": "Allow", "Action": "*", "Principal": {"AWS": "111122223333"}, "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}]}'}

  - rule: access-opened
    types: [aws_lambda_function_url]
    actions: [create, update]
    scope: [function_name]
    attribute: authorization_type
    direction: {becomes: NONE}
    consequence: Anyone who knows the URL can call the function.
    fix: Use `AWS_IAM`, unless the function checks its callers itself.
    source: The provider's documentation of the resource
    trips: [AWS_IAM, NONE]
    passes: [NONE, AWS_IAM]

  - rule: access-opened
    types: [aws_lambda_permission]
    actions: [create, update]
    scope: [function_name]
    attribute: principal
    direction: {becomes: "*"}
    where:
      source_arn: (empty)
      source_account: (empty)
      principal_org_id: (empty)
      function_url_auth_type: (empty)
      invoked_via_function_url: {not: true}
    consequence: Anyone with an AWS account can call the function.
    fix: Name a principal, or set `source_arn` or `principal_org_id`.
    source: The provider's documentation of the resource
    trips: [(absent), "*"]
    passes: [(absent), {principal: "*", principal_org_id: o-1}]

  - rule: access-opened
    types: [aws_api_gateway_method]
    attribute: authorization
    direction: {becomes: NONE}
    where: {api_key_required: {not: true}, http_method: {not: OPTIONS}}
    consequence: Calls need no identity.
    fix: Keep an authorizer on the method.
    source: The provider's documentation of the resource
    trips: [AWS_IAM, NONE]
    passes: [NONE, AWS_IAM]

  - rule: access-opened
    types: [aws_apigatewayv2_route]
    attribute: authorization_type
    direction: {becomes: NONE}
    consequence: Calls need no identity.
    fix: Keep an authorizer on the route.
    source: The provider's documentation of the resource
    trips: [JWT, NONE]
    passes: [NONE, JWT]

  - rule: access-opened
    types: [aws_cognito_identity_pool]
    attribute: allow_unauthenticated_identities
    direction: {becomes: true}
    consequence: Anyone can get the credentials of the guest role.
    fix: Leave it off.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: access-opened
    types: [aws_cognito_user_pool]
    attribute: admin_create_user_config.allow_admin_create_user_only
    direction: {leaves: true}
    consequence: Anyone can sign up.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [aws_cognito_user_pool]
    attribute: mfa_configuration
    direction: {leaves: "ON"}
    consequence: Users no longer need a second factor.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: ["ON", OPTIONAL]
    passes: [OPTIONAL, "ON"]

  - rule: takes-over
    types: [aws_iam_policy_attachment]
    actions: [create]
    belongs-to: {policy_arn: aws_iam_policy.arn}
    attribute: policy_arn
    direction: {is: (set)}
    consequence: It claims every attachment of the policy in the account, so a later apply or its destroy detaches all others.
    fix: Use `aws_iam_role_policy_attachment` and its siblings.
    source: hashicorp/terraform-provider-aws, issue 2014
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [aws_iam_role_policies_exclusive, aws_iam_role_policy_attachments_exclusive]
    actions: [create]
    belongs-to: {role_name: aws_iam_role.name}
    attribute: role_name
    direction: {is: (set)}
    consequence: Every policy of the role that is not listed is removed.
    fix: Import it, so that the plan shows what would be removed.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [aws_iam_user_policies_exclusive, aws_iam_user_policy_attachments_exclusive]
    actions: [create]
    belongs-to: {user_name: aws_iam_user.name}
    attribute: user_name
    direction: {is: (set)}
    consequence: Every policy of the user that is not listed is removed.
    fix: Import it, so that the plan shows what would be removed.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [aws_iam_group_policies_exclusive, aws_iam_group_policy_attachments_exclusive]
    actions: [create]
    belongs-to: {group_name: aws_iam_group.name}
    attribute: group_name
    direction: {is: (set)}
    consequence: Every policy of the group that is not listed is removed.
    fix: Import it, so that the plan shows what would be removed.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [aws_route53_records_exclusive]
    actions: [create]
    belongs-to: {zone_id: aws_route53_zone.zone_id}
    attribute: zone_id
    direction: {is: (set)}
    consequence: Every record of the zone that is not listed is deleted.
    fix: Import it, so that the plan shows what would be removed.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [aws_vpc_security_group_rules_exclusive]
    actions: [create]
    belongs-to: {security_group_id: aws_security_group.id}
    attribute: security_group_id
    direction: {is: (set)}
    consequence: Every rule of the group that is not listed is removed.
    fix: Import it, so that the plan shows what would be removed.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [aws_default_security_group]
    actions: [create]
    belongs-to: {vpc_id: aws_vpc.id}
    attribute: vpc_id
    direction: {is: (set)}
    consequence: Every rule of the default group that is not listed is removed.
    fix: Import it, so that the plan shows what would be removed.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  - rule: takes-over
    types: [aws_s3_bucket_notification]
    actions: [create]
    belongs-to: {bucket: aws_s3_bucket.bucket}
    attribute: bucket
    direction: {is: (set)}
    consequence: It replaces all notifications that the bucket has.
    fix: Import it, so that the plan shows what would be removed.
    source: The provider's documentation of the resource
    trips: [(absent), existing]
    passes: [(absent), (unknown)]

  # Compute and keys
  - rule: downtime
    types: [aws_instance]
    attribute: [instance_type, user_data, user_data_base64]
    direction: changes
    was: {instance_state: {not: stopped}}
    consequence: The instance stops and starts again.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [t3.micro, t3.large]
    passes: [t3.micro, t3.micro]

  - rule: downtime
    types: [aws_eks_node_group]
    attribute: [version, release_version, launch_template.version]
    direction: changes
    consequence: Every node is drained and replaced.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: ["1", "2"]
    passes: ["1", "1"]

  - rule: apply-will-fail
    types: [aws_eks_cluster]
    attribute: version
    direction: {version-falls: 2}
    consequence: A cluster can go back by one minor version at most.
    fix: Keep the version, or create a new cluster.
    source: Amazon EKS user guide, Kubernetes version rollback
    trips: ["1.31", "1.29"]
    passes: ["1.31", "1.30"]

  - rule: downtime
    types: [aws_eks_cluster]
    attribute: version
    direction: {version-falls: 1}
    consequence: The control plane is rolled back. The apply fails unless the upgrade was in the last 7 days.
    fix: Roll the nodes and the add-ons back first.
    source: Amazon EKS user guide, Kubernetes version rollback
    trips: ["1.31", "1.30"]
    passes: ["1.9", "1.10"]

  - rule: irreversible
    types: [aws_eks_cluster]
    attribute: access_config.authentication_mode
    direction: {becomes: API}
    consequence: The `aws-auth` ConfigMap is ignored from now on, and the mode cannot be changed back.
    fix: Create access entries for everyone first.
    source: Amazon EKS user guide, Change authentication mode
    trips: [API_AND_CONFIG_MAP, API]
    passes: [CONFIG_MAP, API_AND_CONFIG_MAP]

  - rule: downtime
    types: [aws_ecs_service]
    attribute: desired_count
    direction: {becomes: 0}
    was: {desired_count: (set)}
    consequence: Every task of the service stops.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [3, 0]
    passes: [3, 1]

  - rule: downtime
    types: [aws_autoscaling_group]
    attribute: desired_capacity
    direction: {becomes: 0}
    was: {desired_capacity: (set)}
    consequence: Every instance of the group is terminated.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [3, 0]
    passes: [3, 1]

  - rule: downtime
    types: [aws_eks_node_group]
    attribute: scaling_config.desired_size
    direction: {becomes: 0}
    was: {scaling_config.desired_size: (set)}
    consequence: Every node of the group is terminated.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [3, 0]
    passes: [3, 1]

  - rule: downtime
    types: [aws_lambda_function]
    attribute: reserved_concurrent_executions
    direction: {becomes: 0}
    was: {reserved_concurrent_executions: (set)}
    consequence: Every call of the function is refused.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [3, 0]
    passes: [3, 1]

  - rule: downtime
    types: [aws_kms_key, aws_kms_external_key, aws_kms_replica_key]
    attribute: [is_enabled, enabled]
    direction: {leaves: true}
    consequence: Nothing can encrypt or decrypt with the key.
    fix: Check first that nothing still uses the key.
    source: AWS KMS API reference, DisableKey
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [aws_kms_key]
    attribute: enable_key_rotation
    direction: {leaves: true}
    consequence: The key is no longer rotated.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  # Names that must be unique
  - rule: apply-will-fail
    types: [aws_security_group]
    actions: [replace]
    scope: [vpc_id, region]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: Amazon EC2 API reference, CreateSecurityGroup
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types: [aws_iam_role, aws_iam_policy, aws_iam_user, aws_iam_group, aws_iam_instance_profile]
    actions: [replace]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types:
      [aws_lb, aws_alb, aws_lb_target_group, aws_alb_target_group, aws_launch_template, aws_launch_configuration,
       aws_autoscaling_group, aws_dynamodb_table, aws_cloudwatch_log_group, aws_ecr_repository, aws_eks_cluster,
       aws_secretsmanager_secret, aws_kms_alias, aws_kinesis_stream, aws_db_parameter_group, aws_db_subnet_group,
       aws_rds_cluster_parameter_group, aws_elasticache_parameter_group, aws_db_instance, aws_rds_cluster,
       aws_elasticache_replication_group, aws_lambda_function, aws_s3_bucket]
    actions: [replace]
    scope: [region]
    attribute: [name, identifier, cluster_identifier, replication_group_id, function_name, bucket]
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types: [aws_eks_node_group]
    actions: [replace]
    scope: [cluster_name, region]
    attribute: node_group_name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]
