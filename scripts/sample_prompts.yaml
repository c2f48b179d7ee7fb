# Input of make_sample_transcripts.py. Every prompt is synthetic and model-written.
#
# Each list is one conversation. A prompt is text, or [text, the skill that was loaded].

- - why does the cart total flicker when I change the quantity
  - |-
    still happening. this is the console output, can you see anything?
    Warning: Maximum update depth exceeded. This can happen when a component calls setState inside useEffect
        at CartSummary (src/cart/CartSummary.tsx:41:22)
        at CheckoutPage (src/pages/Checkout.tsx:18:5)
  - move that calculation out of the effect and memoize it
  - ok now run only the cart tests
  - the snapshot is out of date, update it and show me what changed in it
  - commit this with a short message
  - I'm not sure about the rounding though, we have customers paying in yen where there are no cents at all, so check what happens with zero-decimal currencies before we move on
  - push it and open a draft PR
  - [yes please, release-notes-author]
- - we need to tell customers what shipped in 2.4, can you go through the merged PRs since the last tag and put something together that a non-engineer would understand
  - shorter, and drop the dependency bumps
  - what's the git command to list tags by date again
  - bump the version in package.json and the helm chart
  - is there anything in the migration folder that has not been applied on staging yet
  - [write release notes for the mobile hotfix too, release-notes-author]
  - thanks
  - [/task-author the offline mode epic, task-author]
- - |-
    checkout was down for 40 minutes this morning. write up what happened and what we change so it doesn't repeat, no finger pointing
    09:02 deploy 7f3a1c starts
    09:06 p99 latency 14s, connection pool exhausted
    09:31 on-call rolls back
    09:44 error rate normal
  - where is the pool size configured
  - make it an environment variable with the current value as default
  - add an alert when more than 80% of the connections have been in use for five minutes, and send it to the payments channel rather than paging anybody at night
  - does terraform plan show anything unexpected
  - apply it to staging only
  - what time is it in Singapore right now
- - explain how the session middleware works
  - |-
    npm ci fails on the runner but not on my laptop
    npm ERR! code ERESOLVE
    npm ERR! While resolving: @storybook/react@7.6.2
    npm ERR! Found: react@19.0.0
    npm ERR! Could not resolve dependency: peer react@"^16.8.0 || ^17.0.0 || ^18.0.0"
  - don't use legacy-peer-deps, upgrade storybook properly
  - which stories broke?
  - delete the ones for components that no longer exist
  - rebase on main and fix the conflicts, keep their version of the lock file and regenerate it afterwards rather than merging it by hand
  - looks good
- - [create tasks from the saved filters PRD in docs/product, task-author]
  - the second one is too big for a sprint
  - I pasted the brief for guest checkout into notes.md, slice it up into stories the team can pick up next sprint, each with acceptance criteria and what it depends on
  - how many open issues have the backend label
  - rename the branch to feature/guest-checkout
  - draw me a mermaid diagram of the order state machine as it is in the code today, including the cancelled and refunded paths that people keep forgetting about
  - put that in the README
- - the nightly export job takes three hours now and it used to take twenty minutes, nothing in the job changed as far as I know, so have a look at the query plan first
  - |-
    here it is
    Seq Scan on order_items  (cost=0.00..918273.10 rows=21000000 width=48) (actual time=0.03..91822.4)
      Filter: (date_trunc('day', created_at) = '2026-05-11')
      Rows Removed by Filter: 20874112
  - would a partial index help or should we rewrite the filter
  - do the rewrite
  - benchmark both against the staging copy
  - can you undo the last edit
  - remind me what VACUUM FULL locks
- - set up pre-commit with ruff and mypy for the billing service
  - mypy reports 212 errors, which module has the most
  - fix the ones in ledger.py but do not add any type ignores, and if a signature is really wrong tell me instead of papering over it with Any
  - go through the loyalty points requirements doc and tell me what's missing or contradictory before I send it to the stakeholders on Friday
  - convert this cron expression to plain English 15 3 * * 1-5
  - keep going
  - why did you change the test instead of the code?
- - the dark mode toggle resets after a reload on Safari only
  - try localStorage with a cookie fallback
  - |-
    playwright says this, is the test wrong or the page?
    Error: expect(locator).toHaveAttribute(expected) failed
    Locator: locator('html')
    Expected string: "dark"
    Received string: "light"
  - increase the contrast of the disabled buttons a little
  - take a screenshot at phone width
  - summarise the changes in this release for the customer newsletter
  - translate the empty state strings to Vietnamese and Japanese, keep the placeholders as they are, and flag any that would overflow the button at 320 pixels
- - what does this regex match ^(?!.*--)[a-z0-9-]{3,40}$
  - write a script that finds duplicate customer records by normalised email
  - it should do a dry run by default and print how many rows it would merge, because last time somebody ran a script like this against production by accident
  - [review my pull request for the dedupe script, task-audit]
  - no I meant the code, look at the diff
  - squash the last four commits
  - is it safe to drop the legacy_customer_id column
- - yesterday's search outage needs an incident report with the timeline, root cause and follow-up actions
  - grep the logs for the first 503 after midnight
  - |-
    pods keep restarting since the rollout, any idea
    Last State: Terminated
      Reason: OOMKilled
      Exit Code: 137
    Limits: memory: 512Mi
  - profile the indexer's memory on the sample dump
  - stream the file instead of loading it
  - how do I port-forward to the staging elasticsearch
  - I have a meeting in ten minutes, give me three bullet points on where we are with the memory problem that I can read out without going into the details
- - upgrade the API client to the new pagination
  - the docs say cursor but the response has next_page_token, check which one the sandbox really returns before changing anything else in the client
  - add retries with backoff for 429
  - before anyone codes TASK-318 I want a technical design for it covering the interfaces, the data model, how we roll it out and what could go wrong
  - list the endpoints we never call
  - remove them
  - format everything and run the linter
- - do a blameless retro of the double charge incident from last Tuesday
  - which webhook handler is not idempotent
  - write a failing test that delivers the same event twice
  - now make it pass
  - our finance person asked whether any refunds are still stuck in pending from that day, can you write the SQL for it, read only, and I'll run it myself on the replica
  - cherry-pick the fix onto the release branch
  - clean up the temp files you created
- - docker build is slow, can we cache the dependency layer
  - |-
    now I get this at startup
    Traceback (most recent call last):
      File "/app/main.py", line 3, in <module>
        import psycopg
    ImportError: no pq wrapper available.
  - use the slim image rather than alpine
  - how big is the image now
  - have a look at the tickets in the sprint folder and tell me which ones are too vague to start on or have acceptance criteria nobody could test
  - what's the difference between ENTRYPOINT and CMD
  - stop the containers
- - help me name this function, it takes a price list and returns the ones valid today
  - I have a rough idea for a referral scheme and some interview notes, help me shape them into a proper product requirements document with goals and non-goals
  - sort the imports
  - my SSH key stopped working with the bastion after the laptop update, it says no mutual signature algorithm and I don't want to weaken the server config
  - generate fake data for fifty orders
  - why is this test flaky
  - that's all for today
