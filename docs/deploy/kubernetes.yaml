# One child's tutor, with Substrate as a native sidecar (Kubernetes 1.29 or later).
# It needs a Secret: kubectl create secret generic tutor-mia --from-file=settings
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tutor-mia
spec:
  replicas: 1 # A child has one ledger.
  serviceName: tutor-mia
  selector:
    matchLabels: {app: tutor, agent: mia}
  template:
    metadata:
      labels: {app: tutor, agent: mia}
    spec:
      # With either of these, the agent might reach the other containers' files.
      shareProcessNamespace: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}

      initContainers:
        - name: substrate
          image: substrate:latest
          restartPolicy: Always # It starts before the others and stops after them.
          args:
            - serve
            - --config=/etc/substrate/substrate.yaml
            - --agent=mia
            - --identity=/etc/substrate/identity.yaml
            - --memory=/workspace/.learner
            - --engine-token-file=/run/substrate/engine.token
            - --listen=unix:/run/substrate/api.sock
            - --gateway=unix:/run/substrate/gateway.sock
            - --listen=127.0.0.1:7411
          # The probes use the socket, since the agent could answer on the port.
          # There is no readiness probe: a full disk should not take the tutor away.
          startupProbe:
            exec: {command: [substrate, health, "--url=unix:/run/substrate/api.sock"]}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            exec: {command: [substrate, health, "--url=unix:/run/substrate/api.sock"]}
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 96Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: engine, mountPath: /run/substrate}
            - {name: learner, mountPath: /workspace/.learner, subPath: notes, readOnly: true}
            - {name: settings, mountPath: /etc/substrate, readOnly: true}
            - {name: scratch, mountPath: /tmp} # for import and serve --check

      containers:
        # Calls the model through /run/substrate/gateway.sock. It runs none of the agent's commands.
        - name: engine
          image: your-engine:latest
          env:
            - {name: SUBSTRATE_AGENT, value: mia}
            - {name: SUBSTRATE_URL, value: "unix:/run/substrate/api.sock"}
            - {name: SUBSTRATE_ENGINE_TOKEN_FILE, value: /run/substrate/engine.token}
          securityContext:
            runAsUser: 10001
            runAsGroup: 10001
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: engine, mountPath: /run/substrate, readOnly: true}

        # The agent's shell and tools.
        - name: agent
          image: your-agent:latest
          securityContext:
            runAsUser: 10002
            runAsGroup: 10002
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: learner, mountPath: /workspace/.learner, subPath: notes}

      volumes:
        - {name: engine, emptyDir: {medium: Memory}}
        - {name: scratch, emptyDir: {medium: Memory}}
        - {name: settings, secret: {secretName: tutor-mia}}

  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
    - metadata: {name: learner}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
