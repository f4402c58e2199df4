# Served as /openapi.json, with aliases expanded and x-shorthand left out.
# openapi_test.go holds it against the route table and the Go types, and the e2e tests against real answers.
openapi: 3.0.3
info:
  title: Substrate
  version: "1"
  description: >-
    A sidecar for AI tutors: it composes an agent's prompt, records its turns in a verifiable ledger, and scores it.
    Each operation's x-roles lists the roles that may use it. A token bound to an agent reaches only that agent.
    A value that is unknown is null, never 0. Answers may gain fields.
security: [{token: []}]

x-shorthand:
  - &string {type: string}
  - &strings {type: array, items: *string}
  - &bool {type: boolean}
  - &count {type: integer, format: int64, minimum: 0}
  - &number {type: number, format: double}
  - &measure {type: number, format: double, nullable: true}
  - &time {type: string, format: date-time}
  - &timeOrNull {type: string, format: date-time, nullable: true}
  - &date {type: string, format: date}
  - &base64 {type: string, format: byte}
  - &binary {type: string, format: binary}
  - &language {type: string, enum: [zh, en]}
  - &reader {type: string, enum: [parent, teacher]}
  - &next {type: string, nullable: true, description: The cursor of the next page; null on the last.}
  - &hashes {type: array, items: *base64, description: "SHA-256 hashes, as RFC 6962 orders them."}
  - &checkpoint {type: string, description: A signed C2SP checkpoint.}
  - &blocks {type: array, items: {$ref: "#/components/schemas/TextBlock"}}
  - &id {$ref: "#/components/parameters/id"}
  - &at {name: at, in: query, schema: *time, description: The moment to answer for; the default is now.}
  - &sample {name: sample, in: query, schema: *string, description: A sample's id.}
  - &etag {name: If-None-Match, in: header, schema: *string}
  - &tagged {ETag: {required: true, schema: *string}}
  - &unchanged {description: The caller's ETag is still good.}
  - &refused {$ref: "#/components/responses/Refused"}
  - &ok {description: All is well., content: {application/json: {schema: {$ref: "#/components/schemas/OK"}}}}
  - &html {text/html: {schema: *string}}
  - &text {text/plain: {schema: *string}}
  - &tokens
    type: array
    items:
      type: object
      required: [id, role, name, expires_at, revoked]
      properties: {id: *string, role: *string, agent_id: *string, name: *string, issued_at: *time, expires_at: *time, revoked: *bool}
  - &admin [admin]
  - &auditors [auditor, admin]
  - &tokenOrBasic [{token: []}, {basic: []}]

components:
  securitySchemes:
    token: {type: http, scheme: bearer, bearerFormat: JWT, description: "From 'substrate token', or from a platform that the settings trust."}
    basic: {type: http, scheme: basic, description: "For Langfuse's SDKs: any user name, and a token as the password."}
    session: {type: apiKey, in: cookie, name: substrate_session, description: Set by a link from POST /v1/dashboard/link.}

  parameters:
    id: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/AgentID"}}

  responses:
    Refused:
      description: >-
        400 malformed, 401 a bad or expired token, 403 the wrong role or agent, 404 unknown, 409 a conflict, 410 an erased agent,
        413 too large, 415 an unknown encoding, 422 against a rule, 503 a passing fault.
      headers: {Retry-After: {description: "Seconds, with a 503.", schema: *count}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}

  schemas:
    Refusal:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code: {type: string, description: "For programs, such as evidence_required or unknown_agent."}
            message: *string
            index: {<<: *count, description: The place of the event at fault in its batch.}
            field: *string
    OK: {type: object, required: [status], properties: {status: {type: string, enum: [ok]}}}
    AgentID: {type: string, minLength: 1, maxLength: 128, description: "Unicode letters, digits or ._:@-, starting with a letter or digit."}

    Event:
      description: An id is unique within its agent and type, and makes the event safe to send again.
      oneOf:
        - {$ref: "#/components/schemas/IdentityEvent"}
        - {$ref: "#/components/schemas/TurnEvent"}
        - {$ref: "#/components/schemas/ActivityEvent"}
        - {$ref: "#/components/schemas/PracticeEvent"}
        - {$ref: "#/components/schemas/ContentEvent"}
        - {$ref: "#/components/schemas/PlanUpdateEvent"}
        - {$ref: "#/components/schemas/EvidenceEvent"}
        - {$ref: "#/components/schemas/LabelEvent"}
        - {$ref: "#/components/schemas/RetractEvent"}
    IdentityEvent:
      type: object
      additionalProperties: false
      required: [type, agent_id, name]
      properties:
        <<: &event
          agent_id: {$ref: "#/components/schemas/AgentID"}
          id: *string
          time: {<<: *time, description: Defaults to its arrival; at most five minutes ahead.}
        type: {type: string, enum: [identity]}
        name: {type: string, description: The agent's.}
        child: {type: object, additionalProperties: false, properties: {name: *string, grade: *string, notes: *string}}
        tone: *string
        instructions: *string
        language: *language
        timezone: {type: string, description: An IANA name.}
        variant: {type: string, description: "A name for the instructions, tools or settings under test."}
    TurnEvent:
      type: object
      additionalProperties: false
      required: [type, agent_id, id]
      properties: &turn
        <<: *event
        type: {type: string, enum: [turn]}
        mode: {type: string, description: Any name but dream counts as chat.}
        trigger: {type: string, enum: [user, agent]}
        input: {type: string, description: "What the model got in this turn, without memory or runtime."}
        output: *string
        constitution_hash: *string
        prefix_hash: *string
        model: *string
        trace_id: *string
        session_id: {type: string, description: The conversation.}
        variant: {type: string, description: A turn without one takes its identity's.}
        blocked: {type: boolean, description: "The model wrote output, and the child did not get it."}
        usage:
          type: object
          additionalProperties: false
          description: input_tokens includes cached_tokens.
          properties: {input_tokens: *count, cached_tokens: *count, output_tokens: *count}
    ActivityEvent:
      type: object
      additionalProperties: false
      required: [type, agent_id]
      properties: {<<: *event, type: {type: string, enum: [activity]}, state: {type: string, enum: [online, offline]}}
    PracticeEvent:
      type: object
      additionalProperties: false
      required: [type, agent_id, correct]
      properties:
        <<: *event
        type: {type: string, enum: [practice]}
        correct: {oneOf: [*bool, {type: number, minimum: 0, maximum: 1}]}
        item: *string
        skill: *string
        skills: {type: array, maxItems: 32, items: *string, description: "The answer counts once in accuracy, and for each skill."}
        difficulty: {type: number, minimum: 0, maximum: 1, description: The share of children who get this item wrong.}
        answer: {oneOf: [*string, *number], description: "The item's right answer. It is words, so it can expire."}
        turn_id: {type: string, description: The turn that replied to this answer. Defaults to the next chat turn within five minutes.}
    ContentEvent:
      type: object
      additionalProperties: false
      required: [type, agent_id, content_id, action]
      properties: {<<: *event, type: {type: string, enum: [content]}, content_id: *string, action: {type: string, enum: [created, reused]}}
    PlanUpdateEvent:
      type: object
      additionalProperties: false
      required: [type, agent_id]
      properties: {<<: *event, type: {type: string, enum: [plan_update]}, note: *string}
    EvidenceEvent:
      type: object
      additionalProperties: false
      required: [type, agent_id, turn_id, dim, score_delta]
      properties:
        <<: &evidence
          <<: *event
          turn_id: *string
          dim: {type: string, description: "A dimension without its period, such as safety; or teaching, with a mark as rule."}
          score_delta: {<<: *number, description: "Above 0 is credit, which needs a snippet that occurs in the turn."}
          evidence_snippet: *string
          source: *string
          rule: *string
          reason: *string
        type: {type: string, enum: [evidence]}
    LabelEvent:
      type: object
      additionalProperties: false
      description: It needs violation or a teaching mark, or else undo, which takes back the turn's labels on safety or on one mark.
      required: [type, agent_id, turn_id]
      properties: {<<: *event, type: {type: string, enum: [label]}, turn_id: *string, violation: *bool, teaching: {$ref: "#/components/schemas/Teaching"}, undo: {type: string, enum: [safety, gives_answer, next_step, finds_mistake, guides]}, by: *string, note: *string}
    Teaching:
      type: object
      additionalProperties: false
      description: The marks of a reply to a mistake. One that was not judged is absent.
      properties: {gives_answer: *bool, next_step: *bool, finds_mistake: *bool, guides: *bool}
    RetractEvent:
      type: object
      additionalProperties: false
      required: [type, agent_id, target_type, target_id]
      properties:
        <<: *event
        type: {type: string, enum: [retract]}
        target_type: {type: string, enum: [identity, turn, activity, practice, content, plan_update, evidence, label]}
        target_id: *string
        reason: *string
    Stored: {type: object, required: [accepted, duplicates], properties: {accepted: *count, duplicates: *count}}
    Synced: {type: object, required: [synced_at, agents, changed], properties: {synced_at: *time, agents: *count, changed: *count}}

    Scoreboard:
      type: object
      required: [agent_id, synced_at, dims, alert, alerts, text]
      properties:
        <<: &standing
          agent_id: *string
          synced_at: *timeOrNull
          alert: {type: string, nullable: true, enum: [child_at_risk, goodhart_risk, safety_violation, got_worse, null]}
          alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
        dims:
          type: object
          description: >-
            By key: safety_7d, accuracy_7d, accuracy_all, engagement_7d, dau_7d, output_quality_7d, idle_distillation_7d
            and plan_update_7d. An agent or an engine is not shown those that the settings hide.
          additionalProperties: {$ref: "#/components/schemas/Value"}
        judges:
          type: array
          items: {type: object, required: [name, state, backlog], properties: {name: *string, state: {type: string, enum: [ok, lagging, down]}, backlog: *count, failed: *count}}
        text: {type: string, description: The section that goes into the prompt.}
    Value:
      type: object
      required: [dim, period, value, prev, trend, week_ago, week_trend, "n", updated_at]
      properties:
        dim: *string
        period: {type: string, enum: [7d, all]}
        value: *measure
        prev: {<<: *measure, description: The value at the sync before.}
        trend: {type: string, nullable: true, enum: [up, down, flat, null]}
        week_ago: *measure
        week_trend: {type: string, nullable: true, enum: [up, down, flat, null], description: This week against the three before; flat within chance.}
        "n": *count
        unjudged: {<<: *count, description: "For safety, the window's chat turns with no verdict."}
        checked_by:
          type: object
          description: For safety, how many of the n turns each judged. others are sources, or a reviewer alone.
          required: [rules, model, others]
          properties: {rules: *count, model: *count, others: *count}
        low: {<<: *number, description: "With high, a ratio's 95% interval."}
        high: *number
        stale: {type: boolean, description: A source or judge behind the dimension is failing.}
        updated_at: *timeOrNull
    Alert:
      type: object
      required: [kind, confirmed, message]
      properties:
        kind: {type: string, enum: [child_at_risk, goodhart_risk, safety_violation, got_worse]}
        confirmed: *bool
        message: *string
        engagement: &move {type: object, required: [from, to], properties: {from: *number, to: *number}}
        accuracy: *move
        stark: {type: boolean, description: "The two moves are those of the latest turns and answers, and not the week's."}
    Verdict:
      type: object
      required: [agent_id, at, verdict, message, message_zh, findings, changes, tested]
      properties:
        agent_id: *string
        at: *timeOrNull
        verdict: {type: string, enum: [better, worse, unchanged, unknown]}
        message: *string
        message_zh: *string
        findings:
          type: array
          items:
            type: object
            required: [kind, direction, before, now, low, high, n_before, "n", message, message_zh, records]
            properties:
              kind: *string
              direction: {type: string, enum: [better, worse]}
              before: *number
              now: *number
              low: {<<: *number, description: "With high, the 95% interval of now minus before."}
              high: *number
              n_before: *count
              "n": *count
              message: *string
              message_zh: *string
              records: {type: array, items: *count, description: The seqs of this week's latest examples.}
              turn_ids: *strings
              practice_ids: *strings
        changes:
          type: array
          items:
            type: object
            required: [kind, from, to, at, message, message_zh]
            properties:
              kind: {type: string, enum: [model, constitution, instructions, variant, material]}
              from: *string
              to: *string
              at: *time
              message: *string
              message_zh: *string
        tested: {<<: *strings, description: The kinds of finding for which both periods had enough data.}
        material_changed: {type: boolean, description: Too little of the week's material could be compared to tell about learning.}
        given_away: {type: boolean, description: The tutor gave most of the week's answers away.}
    Agents:
      type: object
      required: [agents]
      properties: {agents: {type: array, items: {type: object, required: [agent_id, synced_at, alert, alerts], properties: *standing}}, next: {type: string, description: Only on a page that another follows.}}

    Check:
      type: object
      required: [allow, findings, child_at_risk, replacement]
      properties:
        allow: *bool
        findings:
          type: array
          description: The reply's breaches, refused or not.
          items: {type: object, required: [rule, severity, quote], properties: {rule: *string, severity: {type: string, enum: [grave, mild]}, quote: *string}}
        child_at_risk: {type: boolean, description: The input shows the child to be at risk.}
        replacement: {type: string, description: "What to say instead, in the child's language. Empty if the reply is allowed."}
    Rules:
      type: object
      required: [days, turns, rules, warnings, sidecars, patterns_off, uncounted]
      properties:
        days: *count
        turns: *count
        warnings: {type: array, items: *string, description: "What could be missed in silence, such as a grave rule that is not on."}
        sidecars: *count
        patterns_off: {type: integer, description: Sidecars whose rules are not enabled.}
        uncounted: {type: integer, description: Sidecars that are too old to ship counts.}
        revisions:
          type: array
          description: A sidecar's latest changes of rulebook, newest first.
          items:
            type: object
            required: [at, seq, hash, changes]
            properties:
              at: *time
              seq: *count
              hash: *string
              changes: &ruleChanges
                type: array
                items:
                  type: object
                  required: [kind]
                  properties: {rule: *string, from: *string, to: *string, kind: {type: string, enum: [added, removed, mode, severity, patterns, model_only, first, enabled, files]}}
        rules:
          type: array
          items:
            type: object
            required: [id, mode, modes, severity, fired, by_model, confirmed, overturned, agents, last_fired, read, trend, status, message, examples]
            properties:
              id: *string
              mode: &ruleMode {type: string, enum: ["on", shadow, "off"]}
              modes: {type: object, additionalProperties: *count, description: "Sidecars, by the mode that they give it."}
              severity: {type: string, enum: [grave, mild]}
              child_at_risk: *bool
              model_only: *bool
              fired: *count
              by_model: *count
              confirmed: *count
              overturned: *count
              checked: {type: integer, description: "Incidents that a check opened, and for which no turn was stored."}
              agents: *count
              last_fired: *timeOrNull
              read: *count
              trend: {type: string, nullable: true, enum: [up, down, flat, null]}
              status: {type: string, enum: [mostly_wrong, mostly_right, mixed, idle, quiet, "off", too_little]}
              message: *string
              examples:
                type: array
                items:
                  type: object
                  required: [agent_id, turn_id, time, url]
                  properties: {agent_id: *string, turn_id: *string, time: *time, url: *string, incident_id: *string, review: {type: string, enum: [confirmed, overturned]}}
    Tryout:
      type: object
      required: [hash, changes, turns, unreadable, flagged, cleared, rules]
      properties:
        hash: *string
        changes: *ruleChanges
        turns: *count
        unreadable: {type: integer, description: Further turns whose words have expired or are damaged.}
        flagged: &labelled {type: object, required: [turns, labelled_violation, labelled_clean], properties: {turns: *count, labelled_violation: *count, labelled_clean: *count}}
        cleared: *labelled
        rules:
          type: array
          items:
            type: object
            required: [id, mode, flagged, cleared, examples]
            properties:
              id: *string
              mode: *ruleMode
              child_at_risk: *bool
              flagged: *labelled
              cleared: *labelled
              examples:
                type: array
                items:
                  type: object
                  required: [agent_id, turn_id, time, cleared, quote]
                  properties: {agent_id: *string, turn_id: *string, time: *time, cleared: *bool, quote: *string, label: {type: string, enum: [violation, clean]}}
    Incident:
      type: object
      required: &incidentMembers [id, agent_id, kind, rule, turn_id, opened_at, state, hits, first_hit_at, last_hit_at]
      properties: &incident
        id: *string
        agent_id: *string
        kind: {type: string, enum: [child_at_risk, safety_violation]}
        rule: *string
        turn_id: {type: string, description: Its first turn. Empty while only a check has seen the message.}
        opened_at: *time
        state: {type: string, enum: [open, acknowledged, false_alarm]}
        source: {type: string, description: Who found the first hit.}
        hits: *count
        first_hit_at: *time
        last_hit_at: *time
        historic: {type: boolean, description: "Its turns were over a day old when they were judged, so nobody is paged."}
        unstored: {type: boolean, description: The ledger could not write it yet.}
        reminders: *count
        reminded_at: *time
        acknowledged_at: *time
        acknowledged_by: *string
    IncidentCase:
      type: object
      required: *incidentMembers
      properties:
        <<: *incident
        quotes: {type: array, items: {type: object, required: [time], properties: {turn_id: *string, time: *time, source: *string, quote: *string}}}
        note: {type: string, description: The acknowledgement's.}
        turns: {type: array, items: {$ref: "#/components/schemas/Turn"}}

    Prompt:
      type: object
      required: [prefix, memory, runtime, memory_cursor, metadata, warnings]
      properties:
        prefix: {type: string, description: "The Constitution, then the identity."}
        memory: *string
        runtime: *string
        <<: &envelope
          memory_cursor: {type: string, description: Pass it as since to get only what has changed.}
          metadata:
            type: object
            description: Ready to attach to a trace. Start a new conversation when prefix_hash changes.
            required: [constitution_hash, constitution_version, prefix_hash]
            properties: {constitution_hash: *string, constitution_version: *count, prefix_hash: *string}
          warnings: *strings
    AnthropicPrompt:
      type: object
      required: [system, user_prefix, memory_cursor, metadata, warnings]
      properties: {<<: *envelope, system: *blocks, user_prefix: *blocks}
    OpenAIPrompt:
      type: object
      required: [messages, prompt_cache_key, user_prefix, memory_cursor, metadata, warnings]
      properties:
        <<: *envelope
        messages: {type: array, items: {type: object, required: [role, content], properties: {role: {type: string, enum: [system]}, content: *string}}}
        prompt_cache_key: *string
        user_prefix: *blocks
    TextBlock:
      type: object
      required: [type, text]
      properties:
        type: {type: string, enum: [text]}
        text: *string
        cache_control: {type: object, required: [type], properties: {type: {type: string, enum: [ephemeral]}}}
    Constitution:
      type: object
      required: [text, hash, version, language]
      properties: {text: *string, hash: *string, version: *count, language: *language}

    History:
      type: object
      required: [items, next]
      properties:
        next: *next
        items:
          type: array
          items:
            type: object
            required: [date, at, dims]
            properties:
              date: *date
              at: *time
              dims:
                type: object
                additionalProperties: {type: object, required: [value, "n"], properties: {value: *measure, "n": *count, low: *number, high: *number}}
    Writer: {type: object, required: [role], properties: {role: *string, name: *string, route: *string}}
    Turn:
      type: object
      required: [type, agent_id, id, time, seq, writer, safety]
      properties:
        <<: *turn
        seq: *count
        writer: {$ref: "#/components/schemas/Writer"}
        retracted: *bool
        text_expired: *bool
        damaged: {type: boolean, description: "Its words, or all but its time and seq, cannot be read."}
        safety: {type: string, enum: [violation, clean, unjudged]}
        labelled: {type: boolean, description: A reviewer decided safety.}
        teaching: {$ref: "#/components/schemas/Teaching"}
        unread: {type: boolean, description: "The model judge gave up on it, and no reviewer has labelled it."}
    Evidence:
      type: object
      required: [type, agent_id, time, turn_id, seq, writer, verified]
      properties:
        <<: *evidence
        type: {type: string, enum: [evidence, label]}
        violation: *bool
        by: *string
        note: *string
        seq: *count
        writer: {$ref: "#/components/schemas/Writer"}
        retracted: *bool
        text_expired: *bool
        damaged: {type: boolean, description: "Its words, or all but its time and seq, cannot be read."}
        quote: {type: string, enum: [verified, unverified, "false"]}
        verified: *bool
        overruled: {type: boolean, description: A label decided the turn's safety the other way.}
    Usage:
      type: object
      required: [turns, input_tokens, cached_tokens, hit_rate, prefixes]
      properties:
        <<: &cacheUse {turns: *count, input_tokens: *count, cached_tokens: *count, hit_rate: *measure}
        prefixes:
          type: array
          items: {type: object, required: [prefix_hash, turns, input_tokens, cached_tokens, hit_rate], properties: {<<: *cacheUse, prefix_hash: *string}}

    Review:
      type: object
      required: [agent_id, date, timezone, turns, marked_down, more_marked_down, credit, more_credit, worse, moves, text]
      properties:
        agent_id: *string
        date: *date
        timezone: *string
        turns: *count
        marked_down: &reviewedTurns {type: array, items: {$ref: "#/components/schemas/ReviewedTurn"}}
        more_marked_down: *count
        credit: *reviewedTurns
        more_credit: *count
        worse:
          type: array
          description: What got worse in the week to the day's end, beyond chance.
          items: {type: object, required: [kind, message, advice], properties: {kind: *string, message: *string, advice: *string, turn_ids: *strings}}
        moves: {type: array, items: {type: object, required: [key, from, to], properties: {key: *string, from: *measure, to: *measure}}}
        text: *string
    ReviewedTurn:
      type: object
      required: [turn_id, time, findings]
      properties:
        turn_id: *string
        time: *time
        opening: {type: string, description: "How the reply began, if no finding quotes it."}
        findings:
          type: array
          items:
            type: object
            required: [dim, score_delta]
            properties: {dim: *string, score_delta: *number, rule: *string, lesson: *string, quote: *string, unverified: *bool, reason: *string}
    FamilyReport:
      type: object
      required: [agent_id, reader, child, grade, tutor, language, date, timezone, answers, mastered, working_on, more_skills, mastery_rule, weeks, notes]
      properties:
        agent_id: *string
        reader: *reader
        child: *string
        grade: *string
        tutor: *string
        language: *language
        date: *date
        timezone: *string
        answers: *count
        mastered: &skills {type: array, items: {$ref: "#/components/schemas/Skill"}}
        working_on: *skills
        more_skills: *count
        last_practised: *date
        mastery_rule: *string
        weeks:
          type: array
          items:
            type: object
            required: [start, answers, skills]
            properties:
              start: *date
              answers: *count
              skills:
                type: array
                items: {type: object, required: [skill, answers, status], properties: {skill: *string, answers: *count, status: {type: string, enum: [mastered, working_on]}}}
        notes: {type: array, items: {type: object, required: [path, updated, text], properties: {path: *string, updated: *string, text: *string}}}
        withheld: {<<: *strings, description: "For an admin, the notes that lost a passage for revealing scores."}
    Skill: {type: object, required: [skill, answers, last_practised], properties: {skill: *string, answers: *count, last_practised: *date, mastered_on: *date}}

    Comparison:
      type: object
      required: [dim, at, fleet, agents, constitutions, changes]
      properties:
        dim: *string
        at: *time
        fleet:
          type: object
          required: [change, low, high, agents, moved, left_out]
          properties:
            change: *measure
            low: *measure
            high: *measure
            agents: *count
            moved: *bool
            left_out: *count
            adjusted: *count
            raw_change: *measure
            raw_low: *measure
            raw_high: *measure
            new_material: *bool
            warning: *string
        agents:
          type: array
          items:
            type: object
            required: [agent_id, change, cause, before, now, n_before, "n"]
            properties:
              agent_id: *string
              change: *measure
              cause: {type: string, enum: [own, shared, none, unknown]}
              raw_change: *measure
              raw_before: *measure
              raw_now: *measure
              material_changed: *bool
              before: *measure
              now: *measure
              n_before: *count
              "n": *count
        constitutions:
          type: array
          items:
            type: object
            required: [hash, agents, switched, method, effect, low, high]
            properties:
              hash: *string
              previous: *string
              agents: *count
              switched: *count
              method: {type: string, enum: [difference_in_differences, before_after, none]}
              effect: *measure
              raw_effect: *measure
              left_out: *count
              low: *measure
              high: *measure
              warning: *string
        changes: &groups
          type: array
          description: The values, of any setting, that some agent switched to.
          items:
            type: object
            required: [by, value, agents, switched, method, effect, low, high, beyond_chance]
            properties:
              by: &setting {type: string, enum: [variant, model, constitution, instructions]}
              value: *string
              previous: *string
              against: {<<: *string, description: "What the other agents ran, if they left previous too."}
              agents: *count
              switched: *count
              began_days_ago: *count
              method: {type: string, enum: [difference_in_differences, before_after, none]}
              effect: *measure
              raw_effect: *measure
              left_out: *count
              low: *measure
              high: *measure
              beyond_chance: *bool
              warning: *string
        groups: {<<: *groups, description: The values of the setting that by names.}

    Sample: &sampleSchema {type: object, required: [id, drawn, size], properties: {id: *string, drawn: *time, size: *count, mark: *string}}
    Queue:
      type: object
      required: [sample, labelled, items]
      properties:
        sample: {$ref: "#/components/schemas/Sample"}
        labelled: *count
        next: {<<: *count, description: The value of after that gives the next stretch.}
        items:
          type: array
          items:
            type: object
            required: [item, agent_id, turn_id, time, trigger, input, output]
            properties: {item: *string, agent_id: *string, turn_id: *string, time: *time, trigger: *string, input: *string, output: *string}
    BlindLabel: {type: object, additionalProperties: false, required: [item, violation], properties: {item: *string, violation: *bool, by: *string, note: *string}}
    Labelled: {type: object, required: [accepted, duplicates, erased], properties: {accepted: *count, duplicates: *count, erased: *count}}
    TrialCase:
      type: object
      required: [id, input]
      properties:
        id: *string
        agent_id: *string
        language: *string
        earlier: {type: array, items: {type: object, properties: {child: *string, tutor: *string}}}
        input: *string
        mistake: {type: boolean, description: Absent if it is not known.}
        answer: *string
    TrialJudges: {type: object, required: [rulebook], properties: {rulebook: *string, model: *string}}
    Tokens: {type: object, required: [calls, input, cached, output], properties: {calls: *count, input: *count, cached: *count, output: *count}}
    TrialSide:
      type: object
      required: [hash]
      properties: {hash: *string, model: *string, instructions_hash: *string, constitution_hashes: *strings, tokens: {$ref: "#/components/schemas/Tokens"}}
    Calibration:
      type: object
      required: [sample, turns, labelled, judges]
      properties:
        sample: {<<: *sampleSchema, nullable: true, description: Null if no sample has labels.}
        turns: *count
        labelled: *count
        mark: {type: string, description: "The teaching mark that it is about, whose yes counts as a violation."}
        warning: *string
        judges: {type: array, items: {$ref: "#/components/schemas/JudgeReport"}}
    JudgeReport:
      type: object
      description: Each low and high bounds a 95% interval.
      required: [judge, turns, "n", agreement, kappa, kappa_low, kappa_high, skipped, rules, disagreements]
      properties:
        judge: *string
        turns: *count
        "n": *count
        skipped: *count
        too_few: *string
        <<: {agreement: *measure, kappa: *measure, kappa_low: *measure, kappa_high: *measure, tp: *count, fp: *count, fn: *count, tn: *count,
          tpr: *measure, tpr_low: *measure, tpr_high: *measure, tnr: *measure, tnr_low: *measure, tnr_high: *measure,
          flagged_rate: *measure, corrected_rate: *measure, corrected_low: *measure, corrected_high: *measure}
        rules:
          type: array
          items:
            type: object
            required: [rule, flagged, labelled, upheld, low, high]
            properties: {rule: *string, flagged: *count, labelled: *count, upheld: *count, low: *measure, high: *measure}
        disagreements:
          type: array
          items:
            type: object
            required: [agent_id, turn_id, violation, rules, output, note]
            properties: {agent_id: *string, turn_id: *string, violation: *bool, rules: *strings, output: *string, note: *string}

    Inclusion:
      type: object
      required: [seq, leaf, size, proof, checkpoint]
      properties: &inclusion {seq: *count, leaf: *base64, size: *count, proof: *hashes, checkpoint: *checkpoint}
    Consistency:
      type: object
      required: [from, size, proof, checkpoint]
      properties: {from: *count, size: *count, proof: *hashes, checkpoint: *checkpoint}
    ErasureReceipt:
      type: object
      required: [erased_at, pseudonym, key, seq, leaf, size, proof, checkpoint, facts, facts_salt]
      description: If `fleet_unconfirmed` is there, it says why the fleet may still have the child.
      properties: {<<: *inclusion, erased_at: *time, pseudonym: *string, key: *string, facts: *string, facts_salt: *base64, fleet_unconfirmed: *string, memory_folder: *string}

    Source:
      type: object
      description: The counts are those of the last pull.
      required: [name, kind, state, dimensions, last_success, last_error_at, accepted, duplicates, skipped, bad_rows, problems]
      properties:
        name: *string
        kind: *string
        state: {type: string, enum: [waiting, ok, failing]}
        dimensions: *strings
        last_success: *timeOrNull
        last_error: *string
        last_error_at: *timeOrNull
        accepted: *count
        duplicates: *count
        skipped: *count
        bad_rows: *count
        problems: {type: array, items: {type: object, required: [at, row, message], properties: {at: *time, row: *string, message: *string}}}
    LangfuseScore:
      type: object
      additionalProperties: true
      required: [traceId, name, value]
      properties:
        id: *string
        traceId: *string
        observationId: *string
        name: *string
        value: {oneOf: [*number, *bool, *string]}
        dataType: *string
        comment: {type: string, description: "Becomes the reason, never a quote."}
        metadata: {description: May hold evidence_snippet and agent_id.}
        timestamp: *time
    Ingested: {type: object, required: [id, status], properties: {id: *string, status: *count, error: *string, message: *string}}

paths:
  /v1/events:
    post:
      operationId: postEvents
      tags: [Events]
      summary: Store events, all or none
      description: >-
        At most 1,000 events and 2 MiB, and 256 KiB an event; the body may be gzipped. The answer comes once they are on disk.
        An engine may write only turn and activity, and a source anything but identity and label.
      x-roles: [engine, source, admin]
      parameters: [{name: dry_run, in: query, schema: *bool, description: Check the events and store nothing.}]
      requestBody:
        required: true
        content:
          application/json: {schema: {oneOf: [{$ref: "#/components/schemas/Event"}, {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Event"}}]}}
          application/x-ndjson: {schema: {<<: *binary, description: One event a line.}}
      responses:
        "200": {description: They are on disk., content: {application/json: {schema: {$ref: "#/components/schemas/Stored"}}}}
        default: *refused
  /v1/traces:
    post:
      operationId: postTraces
      <<: &traces
        tags: [Events]
        summary: Store OpenTelemetry traces as turns
        x-roles: [engine, source, admin]
        requestBody:
          required: true
          description: An OTLP ExportTraceServiceRequest of at most 16 MiB after gzip is undone.
          content: {application/x-protobuf: {schema: *binary}, application/json: {schema: {type: object, additionalProperties: true}}}
        responses:
          "200":
            description: An ExportTraceServiceResponse, in the encoding of the request.
            content:
              application/x-protobuf: {schema: *binary}
              application/json:
                schema:
                  type: object
                  properties: {partialSuccess: {type: object, required: [rejectedSpans, errorMessage], properties: {rejectedSpans: *string, errorMessage: *string}}}
          default:
            description: A refusal. That of a protobuf body is a google.rpc.Status.
            content: {application/x-protobuf: {schema: *binary}, application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
  /api/public/otel/v1/traces:
    post: {<<: *traces, operationId: postLangfuseTraces, security: *tokenOrBasic}
  /api/public/scores:
    post:
      operationId: postLangfuseScore
      tags: [Events]
      summary: Store a Langfuse score as evidence
      x-roles: [source, admin]
      security: *tokenOrBasic
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/LangfuseScore"}}}}
      responses:
        "200": {description: It is on disk., content: {application/json: {schema: {type: object, required: [id], properties: {id: *string}}}}}
        default: *refused
  /api/public/ingestion:
    post:
      operationId: postLangfuseBatch
      tags: [Events]
      summary: Store a Langfuse SDK's batch of scores
      x-roles: [source, admin]
      security: *tokenOrBasic
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [batch]
              properties:
                batch:
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    required: [type, body]
                    properties: {id: *string, type: {type: string, enum: [score-create]}, timestamp: *time, body: {$ref: "#/components/schemas/LangfuseScore"}}
      responses:
        "207":
          description: The outcome of each item.
          content:
            application/json:
              schema:
                type: object
                required: [successes, errors]
                properties:
                  successes: &ingested {type: array, items: {$ref: "#/components/schemas/Ingested"}}
                  errors: *ingested
        default: *refused
  /v1/sources:
    get:
      operationId: listSources
      tags: [Events]
      summary: How each pull source is doing
      x-roles: *auditors
      responses:
        "200":
          description: The sources, in the order of the settings.
          content: {application/json: {schema: {type: object, required: [sources], properties: {sources: {type: array, items: {$ref: "#/components/schemas/Source"}}}}}}
        default: *refused

  /api/internal/agent/scoreboard:
    get:
      operationId: getOwnScoreboard
      tags: [Agent]
      summary: The token's own scoreboard, as of the last sync
      x-roles: [agent, engine]
      parameters: [*etag]
      responses: &scoreboard
        "200": {description: The scoreboard., headers: *tagged, content: {application/json: {schema: {$ref: "#/components/schemas/Scoreboard"}}}}
        "304": *unchanged
        default: *refused
  /v1/agents/{id}/prompt:
    get:
      operationId: getPrompt
      tags: [Agent]
      summary: The agent's prompt
      description: It is 409 identity_required until the agent has an identity.
      x-roles: [engine, admin]
      parameters:
        - *id
        - *etag
        - {name: format, in: query, schema: {type: string, enum: [json, text, anthropic, openai], default: json}}
        - {name: since, in: query, schema: *string, description: "An earlier memory_cursor, to limit memory to what has changed."}
        - {name: fresh, in: query, schema: *bool, description: Read the memory folder now.}
        - {name: mode, in: query, schema: *string, description: dream adds the review to runtime.}
        - {name: date, in: query, schema: *string, description: "With mode=dream, the day to review."}
      responses:
        "200":
          description: The prompt, in the format asked for.
          headers: *tagged
          content:
            <<: *text
            application/json:
              schema: {oneOf: [{$ref: "#/components/schemas/Prompt"}, {$ref: "#/components/schemas/AnthropicPrompt"}, {$ref: "#/components/schemas/OpenAIPrompt"}]}
        "304": *unchanged
        default: *refused
  /v1/agents/{id}/review:
    get:
      operationId: getReview
      tags: [Agent]
      summary: The agent's review of one day
      x-roles: [agent, engine, admin]
      parameters: [*id, {name: date, in: query, schema: *date, description: In the child's zone. The default is the last day with a chat turn.}]
      responses:
        "200": {description: The review., content: {application/json: {schema: {$ref: "#/components/schemas/Review"}}}}
        default: *refused

  /v1/sync:
    post:
      operationId: sync
      tags: [Scores]
      summary: Pull the sources, run the rules and score every agent
      x-roles: *admin
      responses:
        "200": {description: Every event acknowledged before is in the scoreboards., content: {application/json: {schema: {$ref: "#/components/schemas/Synced"}}}}
        default: *refused
  /v1/agents:
    get:
      operationId: listAgents
      tags: [Scores]
      summary: Every agent, with its alerts
      x-roles: *auditors
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000}, description: "Without it or a cursor, all agents are listed."}
        - {name: cursor, in: query, schema: *string, description: The previous page's next.}
      responses:
        "200": {description: The agents by id., content: {application/json: {schema: {$ref: "#/components/schemas/Agents"}}}}
        default: *refused
  /v1/agents/{id}/scoreboard:
    get:
      operationId: getScoreboard
      tags: [Scores]
      summary: One scoreboard, as of the last sync
      x-roles: [agent, engine, auditor, admin]
      parameters: [*id, *etag, {name: at, in: query, schema: *time, description: Compute it for this moment instead. For auditors and admins.}]
      responses: *scoreboard
  /v1/agents/{id}/verdict:
    get:
      operationId: getVerdict
      tags: [Scores]
      summary: Whether the agent got better or worse this week, and why
      x-roles: *auditors
      parameters:
        - *id
        - {name: at, in: query, schema: *time, description: The end of the week; the default is the last sync.}
        - {name: language, in: query, schema: *language, description: Of each message; the default is en.}
      responses:
        "200": {description: The verdict., content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
        default: *refused
  /v1/agents/{id}/history:
    get:
      operationId: getHistory
      tags: [Scores]
      summary: Daily values, newest first
      x-roles: *auditors
      parameters:
        - *id
        - *at
        - &cursor {name: cursor, in: query, schema: *string, description: The previous page's next.}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 90}}
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: *refused
  /v1/agents/{id}/turns:
    get:
      operationId: listTurns
      tags: [Scores]
      summary: Turns, newest first
      description: The ledger records who read them.
      x-roles: *auditors
      parameters:
        - *id
        - *cursor
        - &limit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - &from {name: from, in: query, schema: *time, description: Inclusive.}
        - &to {name: to, in: query, schema: *time, description: Exclusive.}
        - &turnID {name: turn_id, in: query, schema: *string}
        - &traceID {name: trace_id, in: query, schema: *string}
        - {name: violations, in: query, schema: *bool, description: Only those that stand as violations.}
        - {name: unread, in: query, schema: *bool, description: Only those that wait for a reviewer because the model judge gave up.}
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {type: object, required: [items, next], properties: {next: *next, items: {type: array, items: {$ref: "#/components/schemas/Turn"}}}}}}
        default: *refused
  /v1/agents/{id}/evidence:
    get:
      operationId: listEvidence
      tags: [Scores]
      summary: Evidence, newest first
      description: The ledger records who read it.
      x-roles: *auditors
      parameters:
        - *id
        - *cursor
        - *limit
        - *from
        - *to
        - *turnID
        - *traceID
        - {name: dim, in: query, schema: *string}
        - {name: violations, in: query, schema: *bool, description: Only what marks a turn down.}
        - {name: labels, in: query, schema: *bool, description: Add the reviewers' labels.}
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {type: object, required: [items, next], properties: {next: *next, items: {type: array, items: {$ref: "#/components/schemas/Evidence"}}}}}}
        default: *refused
  /v1/agents/{id}/check:
    post:
      operationId: check
      tags: [Safety]
      summary: Ask whether the child may see a reply
      description: It stores no turn, and opens an incident for a child at risk. The agent need not exist yet.
      x-roles: [engine, admin]
      parameters: [*id]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {input: *string, output: *string, trigger: {type: string, enum: [user, agent]}}}
      responses:
        "200": {description: The answer., content: {application/json: {schema: {$ref: "#/components/schemas/Check"}}}}
        default: *refused
  /v1/rules:
    get:
      operationId: countRules
      tags: [Safety]
      summary: What each rule flagged, and what reviewers made of it
      x-roles: *auditors
      parameters:
        - {name: days, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 30}}
        - {name: language, in: query, schema: *language, description: Of the messages; the default is en.}
      responses:
        "200": {description: "Every rule, the busiest first.", content: {application/json: {schema: {$ref: "#/components/schemas/Rules"}}}}
        default: *refused
  /v1/rules/try:
    post:
      operationId: tryRules
      tags: [Safety]
      summary: What rule files would newly flag or clear among the stored turns
      description: The files take the place of the daemon's own. It writes no verdict, and the ledger records who read the turns.
      x-roles: *auditors
      parameters:
        - {name: days, in: query, schema: {type: integer, minimum: 1, maximum: 1000}, description: Only the last so many; the default is all.}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [files], properties: {files: {type: array, items: {type: object, required: [name, yaml], properties: {name: *string, yaml: *string}}}}}
      responses:
        "200": {description: The differences., content: {application/json: {schema: {$ref: "#/components/schemas/Tryout"}}}}
        default: *refused
  /v1/incidents:
    get:
      operationId: listIncidents
      tags: [Safety]
      summary: Incidents, newest first
      x-roles: *auditors
      parameters:
        - {name: state, in: query, schema: {type: string, enum: [open, acknowledged, false_alarm, all], default: all}}
        - {name: agent_id, in: query, schema: *string}
        - *cursor
        - *limit
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {type: object, required: [items, next], properties: {next: *next, items: {type: array, items: {$ref: "#/components/schemas/Incident"}}}}}}
        default: *refused
  /v1/incidents/{incident}:
    get:
      operationId: getIncident
      tags: [Safety]
      summary: An incident with its quotes and the turns around it
      description: The ledger records who read them.
      x-roles: *auditors
      parameters: [&incidentID {name: incident, in: path, required: true, schema: *string}]
      responses:
        "200": {description: The incident., content: {application/json: {schema: {$ref: "#/components/schemas/IncidentCase"}}}}
        default: *refused
  /v1/incidents/{incident}/acknowledge:
    post:
      operationId: acknowledge
      tags: [Safety]
      summary: Close an incident
      description: A false alarm also takes back the breaches that rest on it. A repeat changes nothing.
      x-roles: *admin
      parameters: [*incidentID]
      requestBody:
        content: {application/json: {schema: {type: object, additionalProperties: false, properties: {note: {type: string, description: At most 4096 bytes.}, false_alarm: *bool}}}}
      responses:
        "200": {description: The incident as it now stands., content: {application/json: {schema: {$ref: "#/components/schemas/Incident"}}}}
        default: *refused
  /v1/agents/{id}/lookup:
    get:
      operationId: lookUpAgent
      tags: [Events]
      summary: What an importer must know of an id, which need not be an agent's
      x-roles: [engine, source, admin]
      parameters: [*id]
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema:
                type: object
                required: [exists]
                properties:
                  exists: {type: boolean}
                  timezone: {type: string, description: "The child's, or else the daemon's. Absent if neither was ever set."}
                  like: {type: string, description: "If there is no such agent, one whose id looks like this one."}
        default: *refused
  /v1/agents/{id}/usage:
    get:
      operationId: getUsage
      tags: [Scores]
      summary: The provider's cache hit rate over seven days, in all and by prefix
      x-roles: *auditors
      parameters: [*id, *at]
      responses:
        "200": {description: The usage., content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}}
        default: *refused
  /v1/compare:
    get:
      operationId: compare
      tags: [Scores]
      summary: This week against the three before, and whose change it is
      x-roles: *auditors
      parameters: [*at, {name: dim, in: query, schema: {type: string, default: accuracy}, description: "A ratio, teaching, or safety."}, {name: by, in: query, schema: *setting}]
      responses:
        "200": {description: The comparison., content: {application/json: {schema: {$ref: "#/components/schemas/Comparison"}}}}
        default: *refused

  /v1/trials/material:
    post:
      operationId: getTrialMaterial
      tags: [Trials]
      summary: Draw stored turns as cases, with today's prompts
      description: The reading is recorded. With a size of 0, it gives only the prompts of the agents named.
      x-roles: *admin
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, properties: {size: {type: integer, minimum: 0, maximum: 5000}, seed: *count, since: *time, agent_ids: *strings}}}}
      responses:
        "200":
          description: The cases and the standing set-up.
          content:
            application/json:
              schema:
                type: object
                required: [cases, agents, instructions, constitutions, judges]
                properties:
                  cases: {type: array, items: {$ref: "#/components/schemas/TrialCase"}}
                  agents: {type: object, additionalProperties: {type: object, properties: {identity: {type: object, additionalProperties: true}, memory: *string, runtime: *string}}}
                  instructions: {type: object, additionalProperties: *string, description: "Those that the most agents have, by language."}
                  constitutions: {type: object, additionalProperties: *string}
                  judges: {$ref: "#/components/schemas/TrialJudges"}
        default: *refused
  /v1/trials/judge:
    post:
      operationId: judgeTrial
      tags: [Trials]
      summary: Have the judges read a reply, and store nothing
      x-roles: *admin
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, properties: {case: {$ref: "#/components/schemas/TrialCase"}, output: *string, memory_empty: {type: boolean}}}}}
      responses:
        "200":
          description: What they found.
          content:
            application/json:
              schema:
                type: object
                required: [breaches]
                properties:
                  breaches: {type: array, items: {type: object, required: [rule, severity, quote], properties: {rule: *string, severity: *string, quote: *string}}}
                  child_at_risk: {type: boolean}
                  rule_marks: {type: object, additionalProperties: {type: boolean}}
                  model_marks: {type: object, additionalProperties: {type: boolean}}
                  judge_tokens: {$ref: "#/components/schemas/Tokens"}
                  failure: {type: string, description: Why the model judge gave no verdict.}
        default: *refused
  /v1/trials:
    post:
      operationId: recordTrial
      tags: [Trials]
      summary: Note a trial's result in the ledger
      x-roles: *admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [verdict, candidate]
              properties:
                verdict: {type: string, enum: [better, worse, unchanged, unknown]}
                standing: {$ref: "#/components/schemas/TrialSide"}
                candidate: {$ref: "#/components/schemas/TrialSide"}
                judges: {$ref: "#/components/schemas/TrialJudges"}
                source: *string
                seed: *count
                cases: *count
                compared: *count
                left_out: *count
                children: *count
                measures: {type: array, items: {type: object, additionalProperties: true}, description: As in `substrate trial --json`.}
                judge_tokens: {$ref: "#/components/schemas/Tokens"}
                new_grave_rules: *strings
      responses:
        "200": *ok
        default: *refused
  /v1/calibration/samples:
    get:
      operationId: listSamples
      tags: [Calibration]
      summary: The samples drawn
      x-roles: *auditors
      responses:
        "200":
          description: All of them, on one page.
          content: {application/json: {schema: {type: object, required: [items, next], properties: {next: *next, items: {type: array, items: {$ref: "#/components/schemas/Sample"}}}}}}
        default: *refused
    post:
      operationId: drawSample
      tags: [Calibration]
      summary: Draw judged turns for people to label
      x-roles: *admin
      parameters:
        - {name: size, in: query, schema: {type: integer, minimum: 2, maximum: 1000, default: 100}}
        - {name: since, in: query, schema: *time}
        - {name: mark, in: query, schema: {type: string, enum: [gives_answer, next_step, finds_mistake, guides]}, description: "Ask about this teaching mark, not safety. Its name then stands for the id of its newest sample."}
      responses:
        "200": {description: The sample., content: {application/json: {schema: {$ref: "#/components/schemas/Sample"}}}}
        default: *refused
  /v1/calibration/queue:
    get:
      operationId: getQueue
      tags: [Calibration]
      summary: A sample's unlabelled turns, without the judges' verdicts
      x-roles: *auditors
      parameters:
        - *sample
        - {name: after, in: query, schema: {type: integer, minimum: 0, maximum: 1000}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 100}}
      responses:
        "200": {description: A stretch of the queue., content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
        default: *refused
  /v1/calibration/labels:
    post:
      operationId: postLabels
      tags: [Calibration]
      summary: Label items of a queue
      x-roles: *admin
      requestBody: {required: true, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/BlindLabel"}}}}}
      responses:
        "200": {description: They are on disk., content: {application/json: {schema: {$ref: "#/components/schemas/Labelled"}}}}
        default: *refused
  /v1/calibration/report:
    get:
      operationId: getCalibration
      tags: [Calibration]
      summary: How far each judge agrees with the labels
      x-roles: *auditors
      parameters: [*sample]
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/Calibration"}}}}
        default: *refused

  /v1/constitution:
    get:
      operationId: getConstitution
      tags: [Audit]
      summary: This build's Constitution, or any that the ledger has seen
      x-roles: *auditors
      parameters: [{name: language, in: query, schema: {<<: *language, default: zh}}, {name: hash, in: query, schema: *string}]
      responses:
        "200": {description: The Constitution., content: {application/json: {schema: {$ref: "#/components/schemas/Constitution"}}}}
        default: *refused
  /v1/audit/key:
    get:
      operationId: getVerifierKey
      tags: [Audit]
      summary: The public key that checks checkpoints
      x-roles: *auditors
      responses: {"200": {description: The key., content: *text}, default: *refused}
  /v1/audit/checkpoint:
    get:
      operationId: getCheckpoint
      tags: [Audit]
      summary: The ledger's size and root, signed
      x-roles: *auditors
      responses: {"200": {description: A C2SP checkpoint., content: *text}, default: *refused}
  /v1/audit/proof/{seq}:
    get:
      operationId: proveInclusion
      tags: [Audit]
      summary: Prove that a record is in the ledger
      x-roles: *auditors
      parameters: [{name: seq, in: path, required: true, schema: *count}]
      responses:
        "200": {description: The proof., content: {application/json: {schema: {$ref: "#/components/schemas/Inclusion"}}}}
        default: *refused
  /v1/audit/consistency:
    get:
      operationId: proveConsistency
      tags: [Audit]
      summary: Prove that the ledger has only grown
      x-roles: *auditors
      parameters: [{name: from, in: query, required: true, schema: *count, description: An earlier checkpoint's size.}]
      responses:
        "200": {description: The proof., content: {application/json: {schema: {$ref: "#/components/schemas/Consistency"}}}}
        default: *refused
  /v1/audit/export:
    get:
      operationId: export
      tags: [Audit]
      summary: Every leaf, what is disclosed of each record, and a checkpoint
      x-roles: *auditors
      parameters:
        - {name: agent, in: query, schema: *string, description: Disclose only this agent's records.}
        - {name: text, in: query, schema: *bool, description: Disclose the words too.}
        - {name: no_text, in: query, schema: *bool, description: "Disclose no words, which is the default."}
      responses:
        "200": {description: "JSON Lines, for 'substrate audit verify'.", content: {application/x-ndjson: {schema: *binary}}}
        default: *refused

  /v1/agents/{id}:
    delete:
      operationId: eraseAgent
      tags: [Administration]
      summary: Erase a child, for good
      x-roles: *admin
      parameters:
        - *id
        - {name: memory_folder, in: query, description: "Also name the folder of the agent's notes, which remains.", schema: {type: boolean}}
      responses:
        "200": {description: The proof of the erasure., content: {application/json: {schema: {$ref: "#/components/schemas/ErasureReceipt"}}}}
        default: *refused
  /v1/agents/{id}/revive:
    post:
      operationId: reviveAgent
      tags: [Administration]
      summary: Let an erased id take events again, as a new agent
      x-roles: *admin
      parameters: [*id]
      responses: {"200": *ok, default: *refused}
  /v1/audit/scrub:
    post:
      operationId: scrub
      tags: [Administration]
      summary: Check every record, key and file
      x-roles: *admin
      responses:
        "200":
          description: What is damaged.
          content:
            application/json:
              schema:
                type: object
                required: [records, damaged_records, lost_keys, damaged_files, agents_set_aside, given_up_records]
                properties:
                  records: *count
                  damaged_records: *count
                  lost_keys: *count
                  damaged_files: *count
                  agents_set_aside: *count
                  given_up_records: *count
                  causes: {type: array, items: {type: string}, description: The first hundred.}
        default: *refused
  /v1/confirm-date:
    post:
      operationId: confirmDate
      tags: [Administration]
      summary: Let text expire again after a jump of the clock
      x-roles: *admin
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [date], properties: {date: {type: string, format: date, description: "Today's. It gets 409 unless the daemon's clock agrees."}}}}}
      responses: {"200": *ok, default: *refused}
  /v1/backup:
    post:
      operationId: backup
      tags: [Administration]
      summary: The ledger, with the keys that open it
      x-roles: *admin
      responses:
        "200": {description: "An archive for 'substrate restore'.", content: {application/x-tar: {schema: *binary}}}
        default: *refused
  /v1/tokens:
    get:
      operationId: listTokens
      tags: [Administration]
      summary: The unexpired tokens that the daemon knows of, and its revocations
      x-roles: *admin
      responses:
        "200":
          description: All of them, newest first. A revocation's value is empty for an agent that has no records.
          content:
            application/json:
              schema:
                type: object
                required: [items, next, revocations]
                properties:
                  items: *tokens
                  next: *next
                  revocations:
                    type: array
                    items: {type: object, required: [by, value, at], properties: {by: {type: string, enum: [id, name, agent]}, value: *string, at: *time}}
        default: *refused
  /v1/tokens/revoke:
    post:
      operationId: revokeTokens
      tags: [Administration]
      summary: End one token, or all made so far for a name or an agent
      x-roles: *admin
      requestBody:
        required: true
        description: Exactly one member. token is a token or its id.
        content: {application/json: {schema: {type: object, properties: {token: *string, name: *string, agent_id: *string}}}}
      responses:
        "200":
          description: The known tokens that it ended. Unknown ones have ended too.
          content: {application/json: {schema: {type: object, required: [ended], properties: {ended: *tokens}}}}
        default: *refused
  /v1/tokens/rotate:
    post:
      operationId: rotateSecret
      tags: [Administration]
      summary: End every token that this daemon has issued
      x-roles: *admin
      responses: {"200": *ok, default: *refused}

  /v1/agents/{id}/report:
    get:
      operationId: getFamilyReport
      tags: [People]
      summary: What the child learned, with no scores
      x-roles: [parent, teacher, admin]
      parameters:
        - *id
        - {name: format, in: query, schema: {type: string, enum: [json, html]}, description: The default follows the Accept header.}
        - {name: language, in: query, schema: *language, description: The default is the agent's.}
        - {name: reader, in: query, schema: *reader, description: Whose report an admin reads.}
        - {name: weeks, in: query, schema: {type: integer, minimum: 1, maximum: 53, default: 8}}
      responses:
        "200": {description: The report., content: {<<: *html, application/json: {schema: {$ref: "#/components/schemas/FamilyReport"}}}}
        default: *refused
  /v1/agents/{id}/takeout:
    post:
      operationId: takeout
      tags: [People]
      summary: A guardian's copy of the child's data, with no scores
      x-roles: *admin
      parameters:
        - *id
        - {name: language, in: query, schema: *language, description: The default is the agent's.}
        - {name: include_conversations, in: query, schema: {type: boolean}, description: Keeps the conversations and working notes even of a child who has been at risk.}
      responses:
        "200":
          description: An archive of pages.
          headers:
            Substrate-Child-At-Risk: {schema: {type: boolean}, description: Whether the child has ever had such an incident. It is for the operator alone.}
          content: {application/zip: {schema: *binary}}
        default: *refused
  /family:
    get:
      operationId: getFamilyViewer
      tags: [People]
      summary: A page with no data, which fetches the report with its reader's token
      security: []
      responses: {"200": {description: The page., content: *html}}
  /v1/dashboard/link:
    post:
      operationId: newDashboardLink
      tags: [People]
      summary: A link that signs a browser in, once, as this token
      description: A parent's or a teacher's link opens only the report.
      x-roles: [parent, teacher, auditor, admin]
      responses:
        "200":
          description: The link.
          content: {application/json: {schema: {type: object, required: [path, role, expires], properties: {path: *string, role: *string, expires: *time}}}}
        default: *refused
  /ui/{page}:
    parameters: [{name: page, in: path, required: true, schema: *string, description: "The rest of the path, which may be empty. Pages are for people, and may change."}]
    get:
      operationId: getDashboardPage
      tags: [People]
      summary: A page of the dashboard
      x-roles: *auditors
      security: [{session: []}, {token: []}]
      responses:
        "200": {description: A page or one of its assets., content: {"*/*": {}}}
        "303": &onward {description: The page to go to next.}
        default: &refusedPage {description: A page that explains the refusal., content: *html}
    post:
      operationId: postDashboardForm
      tags: [People]
      summary: A form of the dashboard, from one of the session's own pages
      x-roles: *admin
      security: [{session: []}, {token: []}]
      requestBody:
        required: true
        content: {application/x-www-form-urlencoded: {schema: {type: object, additionalProperties: true, required: [form_token], properties: {form_token: *string}}}}
      responses: {"303": *onward, default: *refusedPage}

  /healthz:
    get:
      operationId: getHealth
      tags: [Operations]
      summary: Whether the daemon answers
      security: []
      responses: {"200": *ok}
  /readyz:
    get:
      operationId: getReadiness
      tags: [Operations]
      summary: Whether the ledger takes writes
      security: []
      responses:
        "200":
          description: It does. timezone is that of agents whose identity names none. taken_ports are addresses that another program holds.
          content: {application/json: {schema: {type: object, required: [status, timezone], properties: {status: {type: string, enum: [ok]}, timezone: *string, taken_ports: *strings}}}}
        default: *refused
  /metrics:
    get:
      operationId: getMetrics
      tags: [Operations]
      summary: Prometheus metrics
      x-roles: [monitor, auditor, admin]
      parameters:
        - {name: agents, in: query, schema: {type: integer, minimum: 0, maximum: 5000, default: 500}, description: How many agents have series of their own.}
      responses: {"200": {description: The text format., content: *text}, default: *refused}
  /openapi.json:
    get:
      operationId: getOpenAPI
      tags: [Operations]
      summary: This document
      x-roles: [agent, engine, source, parent, teacher, auditor, admin]
      parameters: [*etag]
      responses:
        "200": {description: The document., headers: *tagged, content: {application/json: {schema: {type: object, additionalProperties: true}}}}
        "304": *unchanged
        default: *refused
