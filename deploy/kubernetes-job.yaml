# Splits a job over the pods of an Indexed Job. This has never been run on a cluster.
#
#   kubectl create configmap framepipe-config --from-file=config.yaml=configs/webdataset.yaml
#   kubectl create secret generic framepipe-s3 --from-env-file=s3.env
#   IMAGE=your-image TASKS=100 INPUT=s3://BUCKET/videos OUTPUT=s3://BUCKET/frames \
#     envsubst <deploy/kubernetes-job.yaml | kubectl create -f -
#
# A pod is not told its Job's completions, so TASKS fills in both that and JOB_COMPLETION_COUNT.
apiVersion: batch/v1
kind: Job
metadata:
  name: framepipe
spec:
  completionMode: Indexed
  completions: ${TASKS}
  parallelism: 8
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      # An eviction is not the task's fault, and uses up no retry.
      - action: Ignore
        onPodConditions:
          - {type: DisruptionTarget, status: "True"}
      # Bad config or usage would only fail again.
      - action: FailIndex
        onExitCodes: {containerName: pipeline, operator: In, values: [2]}
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: pipeline
          image: "${IMAGE}"
          command: [pipeline]
          args: [run, /etc/framepipe/config.yaml, "${INPUT}", --output, "${OUTPUT}", --shard, auto]
          env:
            - {name: JOB_COMPLETION_COUNT, value: "${TASKS}"}
            # Without video, the container gets no NVDEC.
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,video,utility"}
            - {name: TMPDIR, value: /scratch}
          envFrom:
            # AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION, and perhaps AWS_ENDPOINT_URL.
            - secretRef: {name: framepipe-s3}
          resources:
            requests: {cpu: 4, memory: 8Gi, ephemeral-storage: 20Gi}
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: config, mountPath: /etc/framepipe, readOnly: true}
            - {name: scratch, mountPath: /scratch}
      volumes:
        - name: config
          configMap: {name: framepipe-config}
        # Samples wait here until their shard is uploaded.
        - name: scratch
          emptyDir: {sizeLimit: 20Gi}
