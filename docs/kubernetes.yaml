# One workspace in one pod. For another workspace, copy this file and change "onshift-races".
# deploying.md shows how to make the two ConfigMaps and the Secret.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: onshift-races
spec:
  # Never more: two watches would page twice. A StatefulSet ends the old pod before it starts the new.
  replicas: 1
  serviceName: onshift-races
  selector:
    matchLabels: { app.kubernetes.io/name: onshift, app.kubernetes.io/instance: onshift-races }
  template:
    metadata:
      labels: { app.kubernetes.io/name: onshift, app.kubernetes.io/instance: onshift-races }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        # Links, since a file that is mounted by subPath never sees an edit.
        - name: link
          image: registry.example.com/onshift:0.1.0
          command: [ln, -sfn, /config/onshift.yaml, /config/.env, /manual, /workspace/]
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: workspace, mountPath: /workspace }
      containers:
        - name: watch
          image: registry.example.com/onshift:0.1.0
          args: [run]
          securityContext: *confined
          resources:
            requests: { cpu: 50m, memory: 192Mi }
            limits: { memory: 512Mi }
          volumeMounts:
            - { name: workspace, mountPath: /workspace }
            - { name: config, mountPath: /config, readOnly: true }
            - { name: manual, mountPath: /manual, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: { name: onshift-races }
              - secret: { name: onshift-races }
        - name: manual
          configMap: { name: onshift-races-manual }
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: workspace
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 2Gi }
