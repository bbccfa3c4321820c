# The nightly evaluation, in one pod whose workers listen on its loopback only. It needs:
#   kubectl create configmap saliflow-nightly --from-file nightly.toml
#   kubectl create secret generic saliflow-storage --from-env-file aws.env
# To use a cluster instead, mount its keys and put `saliflow-cluster client /keys` before the command.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: saliflow-nightly
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      # Only a broken cluster or store (3) or a lost pod is worth another try, which resumes the work.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes:
              operator: In
              values: [1, 2, 4]
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
          containers:
            - name: saliflow
              image: registry.example.com/saliflow:0.1.0 # where you pushed the Containerfile's image
              command: [saliflow, evaluate, /etc/saliflow/nightly.toml]
              envFrom:
                - secretRef:
                    name: saliflow-storage
              resources:
                requests: { cpu: "8", memory: 8Gi }
                limits: { cpu: "8", memory: 12Gi }
              securityContext:
                allowPrivilegeEscalation: false
              volumeMounts:
                - name: settings
                  mountPath: /etc/saliflow
                  readOnly: true
          volumes:
            - name: settings
              configMap:
                name: saliflow-nightly
