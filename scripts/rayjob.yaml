# A KubeRay RayJob (operator 1.6 or later) that runs a sweep on GPU nodes. It needs:
# - an image in place of fleet:0.1.0, with bash, gcc, Python's headers, and fleet with its vllm and tuning
#   extras. `python`, `ray` and `fleet` must be on the image's own PATH, because KubeRay replaces its
#   entrypoint and starts no login shell. Operator 1.5.1 also works if the image has wget;
# - rayVersion equal to the image's version of Ray;
# - a ReadWriteMany volume claim named fleet-shared that holds the model's weights.
#
#   kubectl apply -f scripts/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: fleet-sweep
spec:
  entrypoint: >-
    fleet run -m experiment=architectures model.name=/shared/models/Qwen3-4B-Instruct-2507
    out=/shared/sweeps/architectures
  backoffLimit: 2  # a retry skips the finished jobs
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          containers:
            - name: head
              image: &image fleet:0.1.0
              env: &env
                - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
                - {name: HF_HUB_OFFLINE, value: "1"}
              resources:
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts: &mounts
                - {name: shared, mountPath: /shared}
          volumes: &volumes
            - name: shared
              persistentVolumeClaim: {claimName: fleet-shared}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                env: *env
                resources:
                  limits: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "1"}
                volumeMounts: *mounts
            volumes: *volumes
