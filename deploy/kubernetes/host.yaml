apiVersion: v1
kind: Namespace
metadata:
  name: csa
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: csa-host
  namespace: csa
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: csa-host
  namespace: csa-agents
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: csa-host
subjects:
  - kind: ServiceAccount
    name: csa-host
    namespace: csa
---
# Headless, since each replica is a host of its own with its own agents: csa-host-0.csa-host.csa.svc, and so on.
apiVersion: v1
kind: Service
metadata:
  name: csa-host
  namespace: csa
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: csa-host
  ports:
    - name: http
      port: 8000
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: csa-host
  namespace: csa
spec:
  serviceName: csa-host
  selector:
    matchLabels:
      app.kubernetes.io/name: csa-host
  template:
    metadata:
      labels:
        app.kubernetes.io/name: csa-host
    spec:
      serviceAccountName: csa-host
      enableServiceLinks: false
      # Makes the Pod's own first process reap a host that has exited.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: host
          image: csa-host
          imagePullPolicy: IfNotPresent
          args: [csa, ui, --host, 0.0.0.0, --port, "8000", --allow-host, $(POD_NAME).csa-host.csa.svc]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            # Agents' Pods are named after this path, so each replica has its own.
            - name: CONTAINERIZED_STRANDS_DATA_DIR
              value: /data/$(POD_NAME)
            - name: CONTAINERIZED_AGENTS_KUBERNETES_NAMESPACE
              value: csa-agents
            - name: CONTAINERIZED_AGENTS_TOKEN
              valueFrom:
                secretKeyRef:
                  name: csa-host
                  key: CONTAINERIZED_AGENTS_TOKEN
          # The agent image, the model's key and any other setting.
          envFrom:
            - secretRef:
                name: csa-host
          ports:
            - name: http
              containerPort: 8000
          readinessProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 2
            timeoutSeconds: 5
          lifecycle:
            # Unfinished turns are put aside for the next host, and do not count as crashes.
            preStop:
              exec:
                command: [csa, host, stop]
          resources:
            requests:
              cpu: 250m
              memory: 512Mi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
