# What plangate knows about the Cloudflare provider. docs/harm.md describes the format.

holds-data:
  [cloudflare_r2_bucket, cloudflare_d1_database, cloudflare_workers_kv_namespace, cloudflare_queue, cloudflare_secrets_store,
   cloudflare_secrets_store_secret, cloudflare_zone]

remains:
  - types: [cloudflare_r2_bucket]
    say: the apply fails if the bucket is not empty
    example: {name: files}

  - types: [cloudflare_zone]
    say: its DNS records and settings go with it
    example: {name: example.com}

hazards:
  - rule: data-loss
    types: [cloudflare_workers_script, cloudflare_worker_version]
    attribute: [migrations.deleted_classes, migrations.steps.deleted_classes]
    direction: gains
    consequence: That Durable Object namespace is deleted, with everything that it stores.
    fix: Export the objects first, or use `renamed_classes`.
    source: The provider's documentation of the resource
    trips: [[], [Counter]]
    passes: [[Counter], [Counter]]

  - rule: data-loss
    types: [cloudflare_r2_bucket_lifecycle]
    actions: [create, update]
    belongs-to: {bucket_name: cloudflare_r2_bucket.name}
    scope: [bucket_name]
    each: rules
    attribute: delete_objects_transition.condition.max_age
    direction: {widens: {any-of: [[conditions.prefix]], at-least: [delete_objects_transition.condition.max_age]}}
    where: {enabled: true, delete_objects_transition.condition.max_age: {above: 0}}
    consequence: Objects older than that many seconds are deleted, also those that are there today.
    fix: Narrow the rule with a prefix, or export the objects first.
    source: The provider's documentation of the resource
    trips:
      - {rules: [{enabled: true, delete_objects_transition.condition.max_age: 7776000}]}
      - {rules: [{enabled: true, delete_objects_transition.condition.max_age: 86400}]}
    passes:
      - {rules: [{enabled: true, delete_objects_transition.condition.max_age: 86400}]}
      - {rules: [{enabled: true, delete_objects_transition.condition.max_age: 7776000}]}

  - rule: protection-removed
    types: [cloudflare_r2_bucket_lock]
    attribute: rules.enabled
    direction: {leaves: true}
    consequence: The objects can now be deleted or overwritten.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: access-opened
    types: [cloudflare_r2_managed_domain, cloudflare_r2_custom_domain]
    actions: [create, update]
    scope: [bucket_name]
    attribute: enabled
    direction: {becomes: true}
    consequence: Anyone can read the bucket at that domain.
    fix: Serve the objects through a Worker that checks its callers.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: data-loss
    types: [cloudflare_queue]
    attribute: settings.message_retention_period
    direction: falls
    consequence: Waiting messages older than the new limit are deleted.
    fix: Keep the old value, or drain the queue first.
    source: The provider's documentation of the resource
    trips: [345600, 60]
    passes: [60, 345600]

  - rule: downtime
    types: [cloudflare_queue]
    attribute: settings.delivery_paused
    direction: {becomes: true}
    consequence: Consumers get no more messages.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: access-opened
    types: [cloudflare_dns_record, cloudflare_record]
    attribute: proxied
    direction: {leaves: true}
    consequence: Traffic bypasses Cloudflare's protection, and the origin's address shows.
    fix: Keep `proxied = true`.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: access-opened
    types: [cloudflare_zone]
    attribute: paused
    direction: {becomes: true}
    consequence: All traffic bypasses Cloudflare's protection, and the origins' addresses show.
    fix: Leave it off.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: downtime
    types: [cloudflare_zone_dnssec]
    attribute: status
    direction: {leaves: active}
    consequence: Resolvers reject the zone for as long as the registrar still has its DS record.
    fix: Remove the DS record first, and wait for it to expire.
    source: The provider's documentation of the resource
    trips: [active, disabled]
    passes: [disabled, active]

  - rule: protection-removed
    types: [cloudflare_zone_setting]
    attribute: value
    direction: {becomes: ["off", flexible]}
    where: {setting_id: ssl}
    consequence: Traffic to the origin is no longer encrypted.
    fix: Keep `full` or `strict`.
    source: The provider's documentation of the resource
    trips: [{setting_id: ssl, value: strict}, flexible]
    passes: [{setting_id: brotli, value: "on"}, "off"]

  - rule: access-opened
    types: [cloudflare_zero_trust_access_policy]
    attribute: decision
    direction: {becomes: bypass}
    consequence: Those whom the policy includes no longer have to sign in.
    fix: Use a service token, or keep `allow`.
    source: The provider's documentation of the resource
    trips: [allow, bypass]
    passes: [bypass, allow]

  - rule: access-opened
    types: [cloudflare_zero_trust_access_policy]
    actions: [create, update]
    scope: [name]
    attribute: include.everyone
    direction: {becomes: (present)}
    where: {decision: [allow, bypass], require: (empty)}
    consequence: Anyone gets in.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips:
      - {decision: allow, include: [{everyone: null}]}
      - {include: [{everyone: {}}]}
    passes:
      - {decision: deny, include: [{everyone: null}]}
      - {include: [{everyone: {}}]}

  - rule: access-opened
    types: [cloudflare_workers_script_subdomain]
    attribute: enabled
    direction: {becomes: true}
    consequence: Anyone can call the Worker at workers.dev, past the zone's rules.
    fix: Leave it off, and use a route.
    source: The provider's documentation of the resource
    trips: [false, true]
    passes: [true, false]

  - rule: downtime
    types: [cloudflare_load_balancer, cloudflare_load_balancer_pool]
    attribute: enabled
    direction: {leaves: true}
    consequence: It stops serving traffic.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]

  - rule: protection-removed
    types: [cloudflare_logpush_job]
    attribute: enabled
    direction: {leaves: true}
    consequence: Logs are no longer exported, and the gap cannot be filled later.
    fix: Leave it on.
    source: The provider's documentation of the resource
    trips: [true, false]
    passes: [false, true]
