# What plangate knows about the Azure provider. docs/harm.md describes the format.

holds-data:
  [azurerm_mssql_server, azurerm_mssql_database, azurerm_mssql_managed_instance, azurerm_mssql_managed_database,
   azurerm_postgresql_server, azurerm_postgresql_database, azurerm_postgresql_flexible_server,
   azurerm_postgresql_flexible_server_database, azurerm_mysql_flexible_server, azurerm_mysql_flexible_database,
   azurerm_mongo_cluster, azurerm_cosmosdb_account, azurerm_cosmosdb_sql_database, azurerm_cosmosdb_sql_container,
   azurerm_cosmosdb_mongo_database, azurerm_cosmosdb_mongo_collection, azurerm_cosmosdb_cassandra_keyspace,
   azurerm_cosmosdb_cassandra_table, azurerm_cosmosdb_gremlin_database, azurerm_cosmosdb_gremlin_graph, azurerm_cosmosdb_table,
   azurerm_cosmosdb_postgresql_cluster, azurerm_kusto_cluster, azurerm_kusto_database, azurerm_synapse_workspace,
   azurerm_synapse_sql_pool, azurerm_databricks_workspace, azurerm_search_service, azurerm_redis_cache, azurerm_managed_redis,
   azurerm_storage_account, azurerm_storage_container, azurerm_storage_share, azurerm_storage_table, azurerm_storage_queue,
   azurerm_storage_data_lake_gen2_filesystem, azurerm_managed_disk, azurerm_snapshot, azurerm_netapp_volume,
   azurerm_recovery_services_vault, azurerm_data_protection_backup_vault, azurerm_container_registry, azurerm_kubernetes_cluster,
   azurerm_log_analytics_workspace, azurerm_application_insights, azurerm_eventhub, azurerm_eventhub_namespace, azurerm_iothub,
   azurerm_servicebus_namespace, azurerm_servicebus_queue, azurerm_servicebus_topic, azurerm_servicebus_subscription,
   azurerm_key_vault, azurerm_key_vault_key, azurerm_key_vault_secret, azurerm_key_vault_certificate,
   azurerm_key_vault_managed_hardware_security_module, azurerm_app_configuration, azurerm_dns_zone, azurerm_private_dns_zone,
   azurerm_resource_group, azurerm_subscription]

remains:
  - types: [azurerm_key_vault]
    was: {purge_protection_enabled: true}
    say: recoverable for {} days
    value: soft_delete_retention_days
    example: {purge_protection_enabled: true, soft_delete_retention_days: 90}

  - types: [azurerm_key_vault]
    was: {purge_protection_enabled: {not: true}}
    say: no purge protection, so the provider purges it by default
    example: {purge_protection_enabled: false}

  - types: [azurerm_key_vault_key, azurerm_key_vault_secret, azurerm_key_vault_certificate]
    say: the provider purges it by default, unless the vault has purge protection
    example: {name: signing}

  - types: [azurerm_mssql_database]
    was: {short_term_retention_policy.retention_days: {above: 0}}
    say: recoverable for {} days if its server stays
    value: short_term_retention_policy.retention_days
    example: {short_term_retention_policy.retention_days: 7}

  - types: [azurerm_mssql_server]
    say: its databases and their short-term backups go with it
    example: {name: orders}

  - types: [azurerm_log_analytics_workspace]
    say: recoverable for 14 days, unless the provider is set to delete it permanently
    example: {name: logs}

  - types: [azurerm_resource_group]
    say: everything in the group goes with it, or the apply fails if the provider is set to prevent that
    example: {name: prod}

  - types: [azurerm_recovery_services_vault, azurerm_data_protection_backup_vault]
    say: the apply may fail if the vault still holds backups
    example: {name: vault}

hazards:
  # Storage
  - rule: data-loss
    types: [azurerm_storage_management_policy]
    actions: [create, update]
    belongs-to: {storage_account_id: azurerm_storage_account.id}
    scope: [storage_account_id]
    each: rule
    attribute: actions.base_blob.delete_after_days_since_modification_greater_than
    direction:
      widens:
        any-of: [[filters.prefix_match], [filters.blob_types]]
        all-of: [filters.match_blob_index_tag.value]
        at-least: [actions.base_blob.delete_after_days_since_modification_greater_than]
    where: {enabled: true, actions.base_blob.delete_after_days_since_modification_greater_than: {above: -1}}
    consequence: Blobs older than that are deleted, also those that are there today.
    fix: Narrow the rule with a filter, or export the blobs first.
    source: The provider's documentation of the resource
    trips:
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_modification_greater_than: -1}]}
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_modification_greater_than: 30}]}
    passes:
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_modification_greater_than: 30}]}
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_modification_greater_than: 365}]}

  - rule: data-loss
    types: [azurerm_storage_management_policy]
    actions: [create, update]
    belongs-to: {storage_account_id: azurerm_storage_account.id}
    scope: [storage_account_id]
    each: rule
    attribute: actions.base_blob.delete_after_days_since_creation_greater_than
    direction:
      widens:
        any-of: [[filters.prefix_match], [filters.blob_types]]
        all-of: [filters.match_blob_index_tag.value]
        at-least: [actions.base_blob.delete_after_days_since_creation_greater_than]
    where: {enabled: true, actions.base_blob.delete_after_days_since_creation_greater_than: {above: -1}}
    consequence: Blobs older than that are deleted, also those that are there today.
    fix: Narrow the rule with a filter, or export the blobs first.
    source: The provider's documentation of the resource
    trips:
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_creation_greater_than: -1}]}
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_creation_greater_than: 30}]}
    passes:
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_creation_greater_than: 30}]}
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_creation_greater_than: 365}]}

  - rule: data-loss
    types: [azurerm_storage_management_policy]
    actions: [create, update]
    belongs-to: {storage_account_id: azurerm_storage_account.id}
    scope: [storage_account_id]
    each: rule
    attribute: actions.base_blob.delete_after_days_since_last_access_time_greater_than
    direction:
      widens:
        any-of: [[filters.prefix_match], [filters.blob_types]]
        all-of: [filters.match_blob_index_tag.value]
        at-least: [actions.base_blob.delete_after_days_since_last_access_time_greater_than]
    where: {enabled: true, actions.base_blob.delete_after_days_since_last_access_time_greater_than: {above: -1}}
    consequence: Blobs older than that are deleted, also those that are there today.
    fix: Narrow the rule with a filter, or export the blobs first.
    source: The provider's documentation of the resource
    trips:
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_last_access_time_greater_than: -1}]}
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_last_access_time_greater_than: 30}]}
    passes:
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_last_access_time_greater_than: 30}]}
      - {rule: [{enabled: true, actions.base_blob.delete_after_days_since_last_access_time_greater_than: 365}]}

  - rule: data-loss
    types: [azurerm_storage_management_policy]
    actions: [create, update]
    belongs-to: {storage_account_id: azurerm_storage_account.id}
    scope: [storage_account_id]
    each: rule
    attribute: actions.version.delete_after_days_since_creation
    direction:
      widens:
        any-of: [[filters.prefix_match], [filters.blob_types]]
        all-of: [filters.match_blob_index_tag.value]
        at-least: [actions.version.delete_after_days_since_creation]
    where: {enabled: true, actions.version.delete_after_days_since_creation: {above: -1}}
    consequence: Earlier versions of blobs older than that are deleted, also those that are there today.
    fix: Narrow the rule with a filter, or export the blobs first.
    source: The provider's documentation of the resource
    trips:
      - {rule: [{enabled: true, actions.version.delete_after_days_since_creation: -1}]}
      - {rule: [{enabled: true, actions.version.delete_after_days_since_creation: 30}]}
    passes:
      - {rule: [{enabled: true, actions.version.delete_after_days_since_creation: 30}]}
      - {rule: [{enabled: true, actions.version.delete_after_days_since_creation: 365}]}

  - rule: data-loss
    types: [azurerm_storage_management_policy]
    actions: [create, update]
    belongs-to: {storage_account_id: azurerm_storage_account.id}
    scope: [storage_account_id]
    each: rule
    attribute: actions.snapshot.delete_after_days_since_creation_greater_than
    direction:
      widens:
        any-of: [[filters.prefix_match], [filters.blob_types]]
        all-of: [filters.match_blob_index_tag.value]
        at-least: [actions.snapshot.delete_after_days_since_creation_greater_than]
    where: {enabled: true, actions.snapshot.delete_after_days_since_creation_greater_than: {above: -1}}
    consequence: Snapshots of blobs older than that are deleted, also those that are there today.
    fix: Narrow the rule with a filter, or export the blobs first.
    source: The provider's documentation of the resource
    trips:
      - {rule: [{enabled: true, actions.snapshot.delete_after_days_since_creation_greater_than: -1}]}
      - {rule: [{enabled: true, actions.snapshot.delete_after_days_since_creation_greater_than: 30}]}
    passes:
      - {rule: [{enabled: true, actions.snapshot.delete_after_days_since_creation_greater_than: 30}]}
      - {rule: [{enabled: true, actions.snapshot.delete_after_days_since_creation_greater_than: 365}]}

  - rule: protection-removed
    types: [azurerm_storage_account]
    attribute: blob_properties.versioning_enabled
    direction: {leaves: true}
    consequence: A blob that is overwritten can no longer be brought back.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [azurerm_storage_account]
    attribute:
      [blob_properties.delete_retention_policy, blob_properties.container_delete_retention_policy, blob_properties.restore_policy]
    direction: {leaves: (set)}
    consequence: Deleted blobs or containers can no longer be brought back in this way.
    fix: Keep the block.
    source: The provider's documentation of the resource
    trips: [[{}], []]
    passes: [[], [{}]]

  - rule: protection-removed
    types: [azurerm_storage_account]
    attribute: [blob_properties.delete_retention_policy.days, blob_properties.container_delete_retention_policy.days]
    direction: falls
    consequence: Deleted blobs or containers can be brought back for less time.
    fix: Keep the old value.
    source: The provider's documentation of the resource
    trips: [30, 7]
    passes: [7, 30]

  - rule: protection-removed
    types: [azurerm_storage_account]
    attribute: account_replication_type
    direction: {leaves: [GRS, RAGRS, GZRS, RAGZRS]}
    consequence: The copy in the second region is deleted.
    fix: Keep a geo-redundant type.
    source: The provider's documentation of the resource
    trips: [GRS, LRS]
    passes: [LRS, GRS]

  - rule: access-opened
    types: [azurerm_storage_account]
    attribute: allow_nested_items_to_be_public
    direction: {becomes: true}
    was: {allow_nested_items_to_be_public: false}
    consequence: A container of the account can now be made public.
    fix: Leave it off, and share blobs with SAS tokens.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: access-opened
    types: [azurerm_storage_container]
    actions: [create, update]
    scope: [name]
    attribute: container_access_type
    direction: {becomes: [blob, container]}
    consequence: Anyone can read the blobs.
    fix: Keep the container `private`.
    source: The provider's documentation of the resource
    trips: [private, blob]
    passes: [blob, private]

  - rule: access-opened
    types: [azurerm_storage_container]
    attribute: container_access_type
    direction: {becomes: container}
    was: {container_access_type: blob}
    consequence: Anyone can now list the blobs too.
    fix: Keep the container `private`.
    source: The provider's documentation of the resource
    trips: [blob, container]
    passes: [container, blob]

  - rule: irreversible
    types: [azurerm_storage_container_immutability_policy]
    actions: [create, update]
    attribute: locked
    direction: {becomes: true}
    consequence: The policy can never be shortened or removed.
    fix: Make sure that you want this for good.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: irreversible
    types: [azurerm_storage_account]
    attribute: immutability_policy.state
    direction: {becomes: Locked}
    consequence: The policy can never be shortened or removed.
    fix: Make sure that you want this for good.
    source: The provider's documentation of the resource
    trips: [Unlocked, Locked]
    passes: [Locked, Unlocked]

  - rule: data-loss
    types: [azurerm_resource_group_template_deployment]
    actions: [create]
    belongs-to: {resource_group_name: azurerm_resource_group.name}
    attribute: deployment_mode
    direction: {is: Complete}
    consequence: Whatever the resource group holds beyond the template is deleted.
    fix: Use `Incremental`.
    source: The provider's documentation of the resource
    trips: [(absent), Complete]
    passes: [(absent), Incremental]

  - rule: data-loss
    types: [azurerm_resource_group_template_deployment]
    attribute: [deployment_mode, template_content, parameters_content, template_spec_version_id]
    direction: changes
    where: {deployment_mode: Complete}
    consequence: In `Complete` mode, whatever the resource group holds beyond the template is deleted.
    fix: Use `Incremental`.
    source: The provider's documentation of the resource
    trips: [{deployment_mode: Incremental}, Complete]
    passes: [Complete, Incremental]

  - rule: apply-will-fail
    types: [azurerm_managed_disk]
    attribute: disk_size_gb
    direction: falls
    consequence: The size can only grow.
    fix: Keep the size, or create a smaller one and copy the data.
    source: The provider's documentation of the resource
    trips: [100, 50]
    passes: [50, 100]

  # Databases
  - rule: data-loss
    types: [azurerm_postgresql_flexible_server, azurerm_mysql_flexible_server, azurerm_postgresql_server]
    attribute: backup_retention_days
    direction: falls
    where: {backup_retention_days: {above: 0}}
    consequence: Backups older than the new limit are deleted.
    fix: Keep the old value, or take a manual snapshot first.
    source: The provider's documentation of the resource
    trips: [14, 7]
    passes: [7, 14]

  - rule: data-loss
    types: [azurerm_mssql_database]
    attribute: short_term_retention_policy.retention_days
    direction: falls
    where: {short_term_retention_policy.retention_days: {above: 0}}
    consequence: Backups older than the new limit are deleted.
    fix: Keep the old value, or take a manual snapshot first.
    source: The provider's documentation of the resource
    trips: [14, 7]
    passes: [7, 14]

  - rule: data-loss
    types: [azurerm_mssql_managed_database]
    attribute: short_term_retention_days
    direction: falls
    where: {short_term_retention_days: {above: 0}}
    consequence: Backups older than the new limit are deleted.
    fix: Keep the old value, or take a manual snapshot first.
    source: The provider's documentation of the resource
    trips: [14, 7]
    passes: [7, 14]

  - rule: protection-removed
    types: [azurerm_mssql_database, azurerm_mssql_managed_database]
    attribute:
      [long_term_retention_policy.weekly_retention, long_term_retention_policy.monthly_retention,
       long_term_retention_policy.yearly_retention]
    direction: {leaves: {not: [PT0S, (empty)]}}
    consequence: No more long-term backups of this kind are taken.
    fix: Keep the retention.
    source: The provider's documentation of the resource
    trips: [P4W, PT0S]
    passes: [PT0S, P4W]

  - rule: protection-removed
    types: [azurerm_mssql_database]
    attribute: transparent_data_encryption_enabled
    direction: {leaves: true}
    consequence: The database is no longer encrypted at rest.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [azurerm_mssql_server_extended_auditing_policy, azurerm_mssql_database_extended_auditing_policy]
    attribute: enabled
    direction: {leaves: true}
    consequence: Auditing stops.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [azurerm_postgresql_flexible_server, azurerm_mysql_flexible_server]
    attribute: high_availability
    direction: {leaves: (set)}
    consequence: The standby is removed, so a failure of one server stops the database.
    fix: Keep the block.
    source: The provider's documentation of the resource
    trips: [[{}], []]
    passes: [[], [{}]]

  - rule: downtime
    types: [azurerm_postgresql_flexible_server, azurerm_mysql_flexible_server]
    attribute: [sku_name, version]
    direction: changes
    consequence: The server restarts.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [small, large]
    passes: [small, small]

  - rule: downtime
    types: [azurerm_redis_cache]
    attribute: [sku_name, capacity]
    direction: changes
    consequence: Connections drop, and a basic cache loses its content.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [1, 2]
    passes: [1, 1]

  - rule: data-loss
    types:
      [azurerm_cosmosdb_sql_container, azurerm_cosmosdb_gremlin_graph, azurerm_cosmosdb_cassandra_table,
       azurerm_cosmosdb_mongo_collection]
    attribute: [default_ttl, default_ttl_seconds]
    direction: falls
    unlimited: [-1, 0, (empty)]
    consequence: Every item older than that is deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [-1, 3600]
    passes: [3600, -1]

  - rule: irreversible
    types: [azurerm_cosmosdb_account]
    attribute: backup.type
    direction: {becomes: Continuous}
    consequence: The account can never go back to periodic backups.
    fix: Make sure that you want this for good.
    source: The provider's documentation of the resource
    trips: [Periodic, Continuous]
    passes: [Continuous, Periodic]

  - rule: data-loss
    types: [azurerm_cosmosdb_account]
    attribute: backup.retention_in_hours
    direction: falls
    where: {backup.type: {not: Continuous}}
    consequence: Backups older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [720, 8]
    passes: [8, 720]

  - rule: access-opened
    types: [azurerm_cosmosdb_account]
    attribute: ip_range_filter
    direction: {leaves: (set)}
    where: {public_network_access_enabled: {not: false}, is_virtual_network_filter_enabled: {not: true}}
    consequence: Any address may connect to the account.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips: [[192.0.2.0/24], []]
    passes: [[], [192.0.2.0/24]]

  - rule: data-loss
    types: [azurerm_cosmosdb_account]
    attribute: geo_location.location
    direction: loses
    consequence: The copy in that region is deleted.
    fix: Keep the region until nothing uses it.
    source: The provider's documentation of the resource
    trips: [{geo_location: [{location: westeurope}, {location: eastus}]}, westeurope]
    passes: [westeurope, {geo_location: [{location: westeurope}, {location: eastus}]}]

  - rule: data-loss
    types: [azurerm_kusto_database]
    attribute: soft_delete_period
    direction: falls
    unlimited: (empty)
    consequence: Data older than the new limit is deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [P365D, P31D]
    passes: [P31D, P365D]

  - rule: access-opened
    types:
      [azurerm_mssql_firewall_rule, azurerm_postgresql_firewall_rule, azurerm_postgresql_flexible_server_firewall_rule,
       azurerm_mysql_flexible_server_firewall_rule, azurerm_cosmosdb_postgresql_firewall_rule,
       azurerm_mongo_cluster_firewall_rule, azurerm_synapse_firewall_rule]
    actions: [create, update]
    attribute: end_ip_address
    direction: {becomes: 0.0.0.0}
    where: {start_ip_address: 0.0.0.0}
    was: {end_ip_address: {not: {like: "255.*"}}}
    consequence: This range admits every Azure service, other tenants' too.
    fix: Use a private endpoint or a virtual network rule.
    source: The provider's documentation of the resource
    trips:
      - (absent)
      - {start_ip_address: 0.0.0.0, end_ip_address: 0.0.0.0}
    passes:
      - (absent)
      - {start_ip_address: 192.0.2.1, end_ip_address: 192.0.2.1}

  - rule: access-opened
    types:
      [azurerm_mssql_firewall_rule, azurerm_postgresql_firewall_rule, azurerm_postgresql_flexible_server_firewall_rule,
       azurerm_mysql_flexible_server_firewall_rule, azurerm_cosmosdb_postgresql_firewall_rule,
       azurerm_mongo_cluster_firewall_rule, azurerm_synapse_firewall_rule]
    actions: [create, update]
    attribute: end_ip_address
    direction: {becomes: {like: "255.*"}}
    where: {start_ip_address: [{like: "0.*"}, {like: "1.*"}]}
    consequence: Any address may connect.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips:
      - (absent)
      - {start_ip_address: 0.0.0.0, end_ip_address: 255.255.255.255}
    passes:
      - (absent)
      - {start_ip_address: 192.0.2.0, end_ip_address: 192.0.2.255}

  - rule: access-opened
    types: [azurerm_redis_firewall_rule]
    actions: [create, update]
    attribute: end_ip
    direction: {becomes: {like: "255.*"}}
    where: {start_ip: [{like: "0.*"}, {like: "1.*"}]}
    consequence: Any address may connect.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips:
      - (absent)
      - {start_ip: 0.0.0.0, end_ip: 255.255.255.255}
    passes:
      - (absent)
      - {start_ip: 192.0.2.0, end_ip: 192.0.2.255}

  # Logs and events
  - rule: data-loss
    types: [azurerm_log_analytics_workspace, azurerm_log_analytics_workspace_table, azurerm_application_insights]
    attribute: retention_in_days
    direction: falls
    where: {retention_in_days: {above: 0}}
    consequence: Data older than the new limit is deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [365, 30]
    passes: [30, 365]

  - rule: data-loss
    types: [azurerm_eventhub, azurerm_iothub]
    attribute: [message_retention, event_hub_retention_in_days]
    direction: falls
    consequence: Events older than the new limit are deleted.
    fix: Keep the old value, or export the data first.
    source: The provider's documentation of the resource
    trips: [7, 1]
    passes: [1, 7]

  - rule: downtime
    types: [azurerm_servicebus_queue, azurerm_servicebus_topic, azurerm_eventhub]
    attribute: status
    direction: {becomes: [Disabled, SendDisabled, ReceiveDisabled]}
    consequence: Clients can no longer send or receive.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [Active, Disabled]
    passes: [Disabled, Active]

  # Keys, backups and locks
  - rule: irreversible
    types: [azurerm_key_vault, azurerm_app_configuration]
    attribute: purge_protection_enabled
    direction: {becomes: true}
    consequence: Purge protection can never be turned off again.
    fix: Make sure that you want this for good.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: apply-will-fail
    types: [azurerm_key_vault]
    attribute: purge_protection_enabled
    direction: {leaves: true}
    consequence: Purge protection cannot be turned off.
    fix: Leave it on, or create a new vault.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [azurerm_recovery_services_vault, azurerm_data_protection_backup_vault]
    attribute: [soft_delete_enabled, soft_delete]
    direction: {leaves: [true, "On", AlwaysOn]}
    consequence: A backup that is deleted can no longer be brought back.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [azurerm_recovery_services_vault, azurerm_data_protection_backup_vault]
    attribute: immutability
    direction: {leaves: [Unlocked, Locked]}
    consequence: Backups can now be deleted before they expire.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [Unlocked, Disabled]
    passes: [Disabled, Unlocked]

  - rule: irreversible
    types: [azurerm_recovery_services_vault, azurerm_data_protection_backup_vault]
    actions: [create, update]
    scope: [name]
    attribute: immutability
    direction: {becomes: Locked}
    consequence: Immutability can never be turned off again.
    fix: Make sure that you want this for good.
    source: The provider's documentation of the resource
    trips: [Unlocked, Locked]
    passes: [Locked, Unlocked]

  - rule: data-loss
    types: [azurerm_backup_policy_vm, azurerm_backup_policy_file_share]
    attribute: [retention_daily.count, retention_weekly.count, retention_monthly.count, retention_yearly.count]
    direction: falls
    consequence: Recovery points beyond the new limit are deleted.
    fix: Keep the old value.
    source: The provider's documentation of the resource
    trips: [30, 7]
    passes: [7, 30]

  - rule: data-loss
    types: [azurerm_backup_policy_vm, azurerm_backup_policy_file_share]
    attribute: [retention_weekly, retention_monthly, retention_yearly]
    direction: {leaves: (set)}
    consequence: The recovery points that it kept are deleted.
    fix: Keep the block.
    source: The provider's documentation of the resource
    trips: [[{}], []]
    passes: [[], [{}]]

  - rule: protection-removed
    types: [azurerm_management_lock]
    actions: [update, destroy]
    scope: [scope]
    attribute: lock_level
    direction: {leaves: (set)}
    consequence: What the lock covered can now be deleted.
    fix: Keep the lock, unless you are about to destroy what it covers.
    source: The provider's documentation of the resource
    trips: [CanNotDelete, (absent)]
    passes: [CanNotDelete, ReadOnly]

  - rule: protection-removed
    types: [azurerm_security_center_subscription_pricing]
    attribute: tier
    direction: {leaves: Standard}
    consequence: Microsoft Defender stops protecting these resources.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [Standard, Free]
    passes: [Free, Standard]

  # Networks
  - rule: access-opened
    types: [azurerm_network_security_rule]
    actions: [create, update]
    scope: [resource_group_name, network_security_group_name]
    direction:
      opens:
        sources: [source_address_prefix, source_address_prefixes]
        protocol: protocol
        ports: [destination_port_range, destination_port_ranges]
        targets: [destination_address_prefix, destination_address_prefixes, destination_application_security_group_ids]
    where: {access: Allow, direction: Inbound}
    consequence: Anyone who can reach the network can connect.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips:
      - {access: Allow, direction: Inbound, protocol: Tcp, destination_port_range: "22", source_address_prefix: 10.0.0.0/8}
      - {access: Allow, direction: Inbound, protocol: Tcp, destination_port_range: "22", source_address_prefix: Internet}
    passes:
      - (absent)
      - {access: Deny, direction: Inbound, protocol: Tcp, destination_port_range: "22", source_address_prefix: "*"}

  - rule: access-opened
    types: [azurerm_network_security_group]
    actions: [create, update]
    scope: [resource_group_name, name]
    each: security_rule
    direction:
      opens:
        sources: [source_address_prefix, source_address_prefixes]
        protocol: protocol
        ports: [destination_port_range, destination_port_ranges]
        targets: [destination_address_prefix, destination_address_prefixes, destination_application_security_group_ids]
    where: {access: Allow, direction: Inbound}
    consequence: Anyone who can reach the network can connect.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips:
      - (absent)
      - {security_rule: [{access: Allow, direction: Inbound, protocol: Tcp, destination_port_range: "22", source_address_prefix: "*"}]}
    passes:
      - (absent)
      - {security_rule: [{access: Allow, direction: Inbound, protocol: Tcp, destination_port_range: "22", source_address_prefix: VirtualNetwork}]}

  - rule: access-opened
    types:
      [azurerm_storage_account, azurerm_key_vault, azurerm_cosmosdb_account, azurerm_mssql_server, azurerm_postgresql_server,
       azurerm_postgresql_flexible_server, azurerm_redis_cache, azurerm_container_registry, azurerm_servicebus_namespace,
       azurerm_eventhub_namespace, azurerm_cognitive_account, azurerm_search_service, azurerm_synapse_workspace,
       azurerm_kusto_cluster, azurerm_linux_web_app, azurerm_windows_web_app, azurerm_linux_function_app,
       azurerm_windows_function_app, azurerm_managed_disk]
    attribute: public_network_access_enabled
    direction: {becomes: true}
    was: {public_network_access_enabled: false}
    consequence: It gets a public endpoint, and only its firewall rules keep others out.
    fix: Leave it off, and use a private endpoint.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [null, true]

  - rule: access-opened
    types:
      [azurerm_storage_account, azurerm_storage_account_network_rules, azurerm_key_vault, azurerm_cognitive_account,
       azurerm_container_registry, azurerm_servicebus_namespace, azurerm_eventhub_namespace]
    attribute:
      [network_rules.default_action, default_action, network_acls.default_action, network_rule_set.default_action,
       network_rulesets.default_action]
    direction: {leaves: Deny}
    where: {public_network_access_enabled: {not: false}}
    consequence: Its firewall now admits any address.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips: [Deny, Allow]
    passes: [Allow, Deny]

  - rule: access-opened
    types: [azurerm_storage_account_network_rules]
    actions: [destroy]
    belongs-to: {storage_account_id: azurerm_storage_account.id}
    scope: [storage_account_id]
    attribute: default_action
    direction: {leaves: Deny}
    consequence: The firewall of the storage account goes back to admitting any address.
    fix: Keep the rules, or move them into the account's `network_rules`.
    source: The provider's documentation of the resource
    trips: [Deny, (absent)]
    passes: [Allow, (absent)]

  - rule: access-opened
    types: [azurerm_container_registry]
    attribute: anonymous_pull_enabled
    direction: {becomes: true}
    consequence: Anyone can pull every image.
    fix: Leave it off.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: access-opened
    types: [azurerm_linux_web_app, azurerm_windows_web_app, azurerm_linux_function_app, azurerm_windows_function_app]
    attribute: [auth_settings_v2.auth_enabled, auth_settings_v2.require_authentication]
    direction: {leaves: true}
    consequence: Requests no longer need a sign-in.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [azurerm_web_application_firewall_policy]
    attribute: policy_settings.mode
    direction: {leaves: Prevention}
    consequence: The firewall only logs attacks, and no longer blocks them.
    fix: Keep `Prevention`.
    source: The provider's documentation of the resource
    trips: [Prevention, Detection]
    passes: [Detection, Prevention]

  - rule: protection-removed
    types: [azurerm_cdn_frontdoor_firewall_policy]
    attribute: mode
    direction: {leaves: Prevention}
    consequence: The firewall only logs attacks, and no longer blocks them.
    fix: Keep `Prevention`.
    source: The provider's documentation of the resource
    trips: [Prevention, Detection]
    passes: [Detection, Prevention]

  - rule: access-opened
    types: [azurerm_kubernetes_cluster]
    attribute: api_server_access_profile.authorized_ip_ranges
    direction: {leaves: (set)}
    where: {private_cluster_enabled: {not: true}}
    consequence: Anyone can reach the Kubernetes API.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips: [[192.0.2.0/24], []]
    passes: [[], [192.0.2.0/24]]

  - rule: access-opened
    types: [azurerm_kubernetes_cluster]
    attribute: api_server_access_profile.authorized_ip_ranges
    direction: {becomes: (anywhere)}
    was: {api_server_access_profile.authorized_ip_ranges: (set)}
    consequence: Anyone can reach the Kubernetes API.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips: [192.0.2.0/24, 0.0.0.0/0]
    passes: [0.0.0.0/0, 192.0.2.0/24]

  # Compute
  - rule: downtime
    types: [azurerm_linux_virtual_machine, azurerm_windows_virtual_machine, azurerm_virtual_machine]
    attribute: [size, vm_size]
    direction: changes
    consequence: The machine restarts.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [Standard_B2s, Standard_B4ms]
    passes: [Standard_B2s, Standard_B2s]

  - rule: downtime
    types: [azurerm_kubernetes_cluster]
    attribute:
      [default_node_pool.vm_size, default_node_pool.max_pods, default_node_pool.os_disk_size_gb, default_node_pool.os_disk_type,
       default_node_pool.zones, default_node_pool.vnet_subnet_id, default_node_pool.pod_subnet_id, default_node_pool.snapshot_id,
       default_node_pool.kubelet_config, default_node_pool.linux_os_config, default_node_pool.fips_enabled,
       default_node_pool.host_encryption_enabled, default_node_pool.node_public_ip_enabled, default_node_pool.ultra_ssd_enabled,
       default_node_pool.only_critical_addons_enabled]
    direction: changes
    where: {default_node_pool.temporary_name_for_rotation: (set)}
    consequence: The whole pool is swapped, and its pods are not drained first.
    fix: Add a new pool, and move the workloads to it.
    source: The provider's documentation of the resource
    trips:
      - {default_node_pool.vm_size: small, default_node_pool.temporary_name_for_rotation: spare}
      - large
    passes: [small, large]

  - rule: apply-will-fail
    types: [azurerm_kubernetes_cluster]
    attribute:
      [default_node_pool.vm_size, default_node_pool.max_pods, default_node_pool.os_disk_size_gb, default_node_pool.os_disk_type,
       default_node_pool.zones, default_node_pool.vnet_subnet_id, default_node_pool.pod_subnet_id, default_node_pool.snapshot_id,
       default_node_pool.kubelet_config, default_node_pool.linux_os_config, default_node_pool.fips_enabled,
       default_node_pool.host_encryption_enabled, default_node_pool.node_public_ip_enabled, default_node_pool.ultra_ssd_enabled,
       default_node_pool.only_critical_addons_enabled]
    direction: changes
    where: {default_node_pool.temporary_name_for_rotation: (empty)}
    consequence: The pool has to be swapped for this, and `temporary_name_for_rotation` is not set.
    fix: Set `temporary_name_for_rotation`.
    source: The provider's documentation of the resource
    trips: [small, large]
    passes:
      - {default_node_pool.vm_size: small, default_node_pool.temporary_name_for_rotation: spare}
      - large

  - rule: downtime
    types: [azurerm_kubernetes_cluster_node_pool]
    attribute:
      [vm_size, max_pods, os_disk_size_gb, os_disk_type, zones, vnet_subnet_id, pod_subnet_id, snapshot_id, kubelet_config,
       linux_os_config, fips_enabled, host_encryption_enabled, node_public_ip_enabled, ultra_ssd_enabled]
    direction: changes
    where: {temporary_name_for_rotation: (set)}
    consequence: The whole pool is swapped, and its pods are not drained first.
    fix: Add a new pool, and move the workloads to it.
    source: The provider's documentation of the resource
    trips:
      - {vm_size: small, temporary_name_for_rotation: spare}
      - large
    passes: [small, large]

  - rule: apply-will-fail
    types: [azurerm_kubernetes_cluster_node_pool]
    attribute:
      [vm_size, max_pods, os_disk_size_gb, os_disk_type, zones, vnet_subnet_id, pod_subnet_id, snapshot_id, kubelet_config,
       linux_os_config, fips_enabled, host_encryption_enabled, node_public_ip_enabled, ultra_ssd_enabled]
    direction: changes
    where: {temporary_name_for_rotation: (empty)}
    consequence: The pool has to be swapped for this, and `temporary_name_for_rotation` is not set.
    fix: Set `temporary_name_for_rotation`.
    source: The provider's documentation of the resource
    trips: [small, large]
    passes:
      - {vm_size: small, temporary_name_for_rotation: spare}
      - large

  - rule: apply-will-fail
    types: [azurerm_kubernetes_cluster]
    attribute: kubernetes_version
    direction: {version-falls: 1}
    consequence: A cluster cannot be downgraded.
    fix: Keep the version, or create a new cluster.
    source: The provider's documentation of the resource
    trips: [1.31.2, 1.30.5]
    passes: [1.31.2, "1.31"]

  - rule: downtime
    types: [azurerm_linux_web_app, azurerm_windows_web_app, azurerm_linux_function_app, azurerm_windows_function_app]
    attribute: enabled
    direction: {leaves: true}
    consequence: The app stops.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  # Names that must be unique
  - rule: apply-will-fail
    types: [azurerm_resource_group]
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
      [azurerm_storage_account, azurerm_key_vault, azurerm_virtual_network, azurerm_network_security_group, azurerm_public_ip,
       azurerm_network_interface, azurerm_linux_virtual_machine, azurerm_windows_virtual_machine, azurerm_managed_disk,
       azurerm_kubernetes_cluster, azurerm_mssql_server, azurerm_postgresql_flexible_server, azurerm_service_plan,
       azurerm_linux_web_app, azurerm_container_registry]
    actions: [replace]
    scope: [resource_group_name]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types: [azurerm_kubernetes_cluster_node_pool]
    actions: [replace]
    scope: [kubernetes_cluster_id]
    attribute: name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]
