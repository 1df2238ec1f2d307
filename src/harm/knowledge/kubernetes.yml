# What plangate knows about the Kubernetes and Helm providers. docs/harm.md describes the format.

holds-data:
  [kubernetes_namespace, kubernetes_namespace_v1, kubernetes_secret, kubernetes_secret_v1, kubernetes_persistent_volume,
   kubernetes_persistent_volume_v1, kubernetes_persistent_volume_claim, kubernetes_persistent_volume_claim_v1,
   kubernetes_stateful_set, kubernetes_stateful_set_v1]

remains:
  - types: [kubernetes_namespace, kubernetes_namespace_v1]
    say: everything in the namespace goes with it
    example: {metadata.name: shop}

  - types: [kubernetes_persistent_volume, kubernetes_persistent_volume_v1]
    was: {spec.persistent_volume_reclaim_policy: Retain}
    say: the disk behind it stays
    example: {spec.persistent_volume_reclaim_policy: Retain}

  - types: [kubernetes_persistent_volume, kubernetes_persistent_volume_v1]
    was: {spec.persistent_volume_reclaim_policy: Delete}
    say: the disk behind it may be deleted too
    example: {spec.persistent_volume_reclaim_policy: Delete}

  - types: [kubernetes_persistent_volume_claim, kubernetes_persistent_volume_claim_v1]
    say: its volume is deleted too, unless the reclaim policy is `Retain`
    example: {metadata.name: data}

  - types: [kubernetes_stateful_set, kubernetes_stateful_set_v1]
    was: {spec.persistent_volume_claim_retention_policy.when_deleted: Delete}
    say: its volume claims are deleted too
    example: {spec.persistent_volume_claim_retention_policy.when_deleted: Delete}

  - types: [kubernetes_stateful_set, kubernetes_stateful_set_v1]
    was: {spec.persistent_volume_claim_retention_policy.when_deleted: {not: Delete}}
    say: its volume claims stay
    example: {metadata.name: db}

hazards:
  - rule: access-opened
    types: [kubernetes_service, kubernetes_service_v1]
    attribute: spec.type
    direction: {becomes: LoadBalancer}
    where:
      spec.load_balancer_source_ranges: [(empty), (anywhere)]
      metadata.annotations: {not: [{like: "*internal=true"}, {like: "*=internal"}, {like: "*source-ranges=*"}]}
    consequence: Any client can reach the service through its load balancer.
    fix: Set `load_balancer_source_ranges`, or make the load balancer internal.
    source: The provider's documentation of the resource
    trips: [ClusterIP, LoadBalancer]
    passes:
      - ClusterIP
      - {spec.type: LoadBalancer, spec.load_balancer_source_ranges: [10.0.0.0/8]}

  - rule: access-opened
    types: [kubernetes_service, kubernetes_service_v1]
    attribute: metadata.annotations
    direction: {becomes: {like: "*source-ranges=*0.0.0.0/0*"}}
    was: {metadata.annotations: {like: "*source-ranges=*"}}
    consequence: Any client can reach the service through its load balancer.
    fix: Allow only the address ranges that need access.
    source: The provider's documentation of the resource
    trips:
      - {metadata.annotations: {source-ranges: 10.0.0.0/8}}
      - {metadata.annotations: {source-ranges: 0.0.0.0/0}}
    passes:
      - {metadata.annotations: {source-ranges: 10.0.0.0/8}}
      - {metadata.annotations: {source-ranges: 10.1.0.0/16}}

  - rule: access-opened
    types:
      [kubernetes_cluster_role_binding, kubernetes_cluster_role_binding_v1, kubernetes_role_binding, kubernetes_role_binding_v1]
    actions: [create, update]
    scope: [metadata.name, role_ref.name]
    attribute: subject.name
    direction: {becomes: ["system:anonymous", "system:unauthenticated", "system:authenticated"]}
    consequence: The role goes to anyone who can reach or sign in to the cluster.
    fix: Name the principals that need access.
    source: The provider's documentation of the resource
    trips: [deployer, "system:anonymous"]
    passes: ["system:anonymous", deployer]

  - rule: downtime
    types: [kubernetes_network_policy, kubernetes_network_policy_v1]
    actions: [create, update]
    belongs-to: {metadata.namespace: "kubernetes_namespace*.metadata.name"}
    scope: [metadata.namespace]
    attribute: spec.policy_types
    direction: {becomes: Ingress}
    where: {spec.pod_selector.match_labels: (empty), spec.pod_selector.match_expressions: (empty), spec.ingress: (empty)}
    consequence: Every pod of the namespace refuses the connections that no other policy allows.
    fix: Add the policies that allow the wanted traffic first.
    source: The provider's documentation of the resource
    trips: [(absent), [Ingress]]
    passes:
      - (absent)
      - {spec.policy_types: [Ingress], spec.ingress: [{}]}

  - rule: downtime
    types: [kubernetes_network_policy, kubernetes_network_policy_v1]
    actions: [create, update]
    belongs-to: {metadata.namespace: "kubernetes_namespace*.metadata.name"}
    scope: [metadata.namespace]
    attribute: spec.policy_types
    direction: {becomes: Egress}
    where: {spec.pod_selector.match_labels: (empty), spec.pod_selector.match_expressions: (empty), spec.egress: (empty)}
    consequence: No pod of the namespace can connect out, not even to DNS, unless another policy allows it.
    fix: Add the policies that allow the wanted traffic first.
    source: The provider's documentation of the resource
    trips: [(absent), [Egress]]
    passes:
      - (absent)
      - {spec.policy_types: [Egress], spec.egress: [{}]}

  - rule: downtime
    types: [kubernetes_deployment, kubernetes_deployment_v1, kubernetes_stateful_set, kubernetes_stateful_set_v1]
    attribute: spec.replicas
    direction: {becomes: 0}
    consequence: Every pod stops.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips: ["3", "0"]
    passes: ["3", "1"]

  - rule: downtime
    types: [kubernetes_deployment, kubernetes_deployment_v1]
    attribute: spec.template
    direction: changes
    where: {spec.strategy.type: Recreate}
    consequence: With the `Recreate` strategy, every pod stops before the new ones start.
    fix: Merge at a time when an interruption is acceptable.
    source: The provider's documentation of the resource
    trips:
      - {spec.strategy.type: Recreate, spec.template.spec.container.image: "app:1"}
      - {spec.template.spec.container.image: "app:2"}
    passes:
      - {spec.strategy.type: RollingUpdate, spec.template.spec.container.image: "app:1"}
      - {spec.template.spec.container.image: "app:2"}

  - rule: data-loss
    types: [kubernetes_stateful_set, kubernetes_stateful_set_v1]
    attribute: spec.replicas
    direction: falls
    where: {spec.persistent_volume_claim_retention_policy.when_scaled: Delete}
    consequence: The volume claims of the removed pods are deleted, because `when_scaled` is `Delete`.
    fix: Set `when_scaled` to `Retain` first.
    source: The provider's documentation of the resource
    trips:
      - {spec.replicas: "3", spec.persistent_volume_claim_retention_policy.when_scaled: Delete}
      - "1"
    passes: ["3", "1"]

  - rule: protection-removed
    types: [kubernetes_stateful_set, kubernetes_stateful_set_v1]
    attribute:
      [spec.persistent_volume_claim_retention_policy.when_deleted, spec.persistent_volume_claim_retention_policy.when_scaled]
    direction: {becomes: Delete}
    consequence: The volume claims will be deleted with their pods.
    fix: Keep `Retain`.
    source: The provider's documentation of the resource
    trips: [Retain, Delete]
    passes: [Delete, Retain]

  - rule: protection-removed
    types: [kubernetes_persistent_volume, kubernetes_persistent_volume_v1, kubernetes_storage_class, kubernetes_storage_class_v1]
    attribute: [spec.persistent_volume_reclaim_policy, reclaim_policy]
    direction: {leaves: Retain}
    consequence: The disk will be deleted when its claim is deleted.
    fix: Keep `Retain`.
    source: The provider's documentation of the resource
    trips: [Retain, Delete]
    passes: [Delete, Retain]

  - rule: downtime
    types: [helm_release]
    attribute: [version, chart, values, set, set_list, set_sensitive]
    direction: changes
    where: {recreate_pods: true}
    consequence: Every pod of the release restarts at once, because `recreate_pods` is on.
    fix: Turn `recreate_pods` off, for a rolling update.
    source: The provider's documentation of the resource
    trips: [{version: 1.0.0, recreate_pods: true}, 2.0.0]
    passes: [1.0.0, 2.0.0]

  - rule: downtime
    types: [helm_release]
    attribute: [version, chart, values, set, set_list, set_sensitive]
    direction: changes
    where: {force_update: true}
    consequence: Objects of the release may be deleted and created again, because `force_update` is on.
    fix: Turn `force_update` off, for a rolling update.
    source: The provider's documentation of the resource
    trips: [{version: 1.0.0, force_update: true}, 2.0.0]
    passes: [1.0.0, 2.0.0]

  - rule: apply-will-fail
    types: [kubernetes_namespace, kubernetes_namespace_v1]
    actions: [replace]
    attribute: metadata.name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types:
      [kubernetes_deployment, kubernetes_deployment_v1, kubernetes_service, kubernetes_service_v1, kubernetes_secret,
       kubernetes_secret_v1, kubernetes_config_map, kubernetes_config_map_v1, kubernetes_stateful_set, kubernetes_stateful_set_v1,
       kubernetes_persistent_volume_claim, kubernetes_persistent_volume_claim_v1, kubernetes_job, kubernetes_job_v1]
    actions: [replace]
    scope: [metadata.namespace]
    attribute: metadata.name
    direction: keeps-name
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]

  - rule: apply-will-fail
    types: [helm_release]
    actions: [replace]
    scope: [namespace]
    attribute: name
    direction: keeps-name
    where: {replace: {not: true}, upgrade_install: {not: true}}
    consequence: "`create_before_destroy` creates the new object first, while the old one still has that name."
    fix: Give the new object another name, or remove `create_before_destroy`.
    source: The provider's documentation of the resource
    trips: [web, web]
    passes: [web, web-2]
