# Redial alone: RabbitMQ and Redis are yours to run. docs/deploy.md makes the two Secrets.
apiVersion: v1
kind: ConfigMap
metadata:
  name: redial
data:
  config.toml: |
    [http]
    listen = "0.0.0.0:8080"

    [log]
    format = "json"

    # [encryption]
    # key_file = "store.key" # made by `redial keygen encryption`, and added to the Secret redial-keys

    # [portal]
    # listen = "0.0.0.0:8090"
    # url = "https://callbacks.example" # the address of your Ingress to the Service redial-portal

    [profiles.default]
    timeout = "10s"

    [[tokens]]
    name = "operator"
    role = "operator"
    token_file = "operator.token"

    [[tokens]]
    name = "producer" # to own what it publishes over AMQP too, give the token its RabbitMQ account's name, such as redial-producer
    role = "producer"
    token_file = "producer.token"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redial
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: redial}
  template:
    metadata:
      labels: {app.kubernetes.io/name: redial}
    spec:
      terminationGracePeriodSeconds: 60 # more than preStop, the longest timeout of any profile and 28 seconds together
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: redial}
      containers:
        - name: redial
          image: redial:dev # put your own registry and tag here
          ports:
            - {name: http, containerPort: 8080}
            - {name: portal, containerPort: 8090}
          envFrom:
            - secretRef: {name: redial-stores}
          volumeMounts:
            - {name: config, mountPath: /etc/redial, readOnly: true} # with a subPath, no change would arrive
          livenessProbe: # does not depend on the stores, whose outage a restart would not mend
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop: # time for the Service to stop sending requests
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: redial}
              - secret: {name: redial-keys}
---
apiVersion: v1
kind: Service
metadata:
  name: redial
spec:
  selector: {app.kubernetes.io/name: redial}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# It answers once the config has [portal]. It is a Service of its own, so that an Ingress for merchants cannot reach the API.
apiVersion: v1
kind: Service
metadata:
  name: redial-portal
spec:
  selector: {app.kubernetes.io/name: redial}
  ports:
    - {name: portal, port: 8090, targetPort: portal}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: redial
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: redial}
