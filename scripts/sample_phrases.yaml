# Input of make_sample_log.py. Every phrase is synthetic and model-written.
#
# A group is a list of phrases that the imaginary router treats alike:
#   route      where the router sends them, rightly or not; null for no route
#   belongs    where they should go, if elsewhere: a skill, or none. The demo answers from this
#   how        sure (the default), hesitant, model or defer; see decide() in the script
#   rivals     the other skills that score, best first; by default those under `skills`
#   requests   how many in all. Each phrase occurs once, and the rest go mostly to the first ones
#   weeks      first and last ISO week of 2026; by default all six
#   verbatim   no typos and no changes of case or punctuation
#
# <name> is a slot: a value from `slots`, or a number for task, prd, inc, order and version.

skills:
  task-author: {persona: product, rivals: [task-audit, prd-author, task-to-tech-spec]}
  task-audit: {persona: product, rivals: [task-author, prd-audit]}
  prd-author: {persona: product, rivals: [prd-audit, task-author]}
  prd-audit: {persona: product, rivals: [prd-author, task-audit]}
  task-to-tech-spec: {persona: engineering, rivals: [task-author, prd-author]}
  release-notes-author: {persona: engineering, rivals: [incident-postmortem, prd-author]}
  incident-postmortem: {persona: engineering, rivals: [release-notes-author, task-audit]}
  vietnam-vat-invoice: {persona: finance, rivals: [task-author]}

slots:
  feature: [SSO login, CSV export, dark mode, usage billing, saved filters, webhook retries,
            guest checkout, offline sync, team invites, rate limiting, bulk edit, order tracking]
  feature_vi: [đăng nhập bằng OTP, thanh toán QR, xuất báo cáo, ví điện tử, thông báo đẩy]
  service: [checkout, search, auth, payments, notifications]
  day: [monday, tuesday, wednesday, thursday, friday]

groups:
  # Traffic that the fixtures foresaw, word for word or nearly.
  - route: task-author
    requests: 250
    phrases:
      - Create tasks from <prd>
      - create the tasks from <prd>
      - create tasks for <prd>
      - Write a task for the password reset flow
      - create tasks from <prd> pls
      - write a task for password reset flow
      - write a task for the invoice export page
  - route: task-audit
    requests: 190
    phrases:
      - Is <task> ready for development?
      - Review <task> for missing acceptance criteria
      - is <task> ready for development yet
      - review <task> for acceptance criteria
      - review <task> for any missing acceptance criteria
  - route: prd-author
    requests: 95
    phrases:
      - Turn these meeting notes into product requirements
      - turn my meeting notes into product requirements
      - Write a PRD for the referral program
      - write a prd for referral program
  - route: prd-audit
    requests: 115
    phrases:
      - Review <prd> before sign-off
      - Find the gaps in this PRD
      - review <prd> before signoff
      - find gaps in this prd
  - route: task-to-tech-spec
    requests: 75
    phrases:
      - Write the tech spec for <task>
      - write a tech spec for <task>
      - write tech spec for <task>
  - route: release-notes-author
    requests: 110
    phrases:
      - Write release notes for <version>
      - write the release notes for <version>
      - Update the changelog for this release
      - update changelog for this release
  - route: incident-postmortem
    requests: 40
    phrases:
      - Write a postmortem for <inc>
      - write the postmortem for <inc>
  - route: vietnam-vat-invoice
    requests: 105
    phrases:
      - Xuất hóa đơn GTGT cho đơn hàng <order>
      - Issue a VAT invoice for order <order>
      - xuất hoá đơn VAT cho đơn hàng <order>
      - issue VAT invoice for order <order>
  - route: null
    how: defer
    requests: 65
    phrases:
      - Review my pull request
      - assign <task> to me
      - how do i connect to the office vpn
      - deploy <version> to production

  # Two fixture phrases that the log contradicts: the first by route, the second by confidence.
  - route: task-author
    belongs: task-audit
    rivals: [task-audit]
    requests: 17
    phrases:
      - Check the quality of these tasks
  - route: task-author
    how: hesitant
    rivals: [task-audit, prd-author]
    requests: 21
    phrases:
      - Prepare the backlog for the next sprint

  # Routed rightly, and in no fixture.
  - route: task-author
    requests: 265
    phrases:
      - split <prd> into stories
      - need a ticket for <feature>
      - can you make tasks out of this doc
      - file a bug task for the <service> timeout
      - "new task: add <feature> to the admin panel"
      - write user stories for <feature>
      - add subtasks to <task>
      - turn this slack thread into a task
      - <task> is too big, split it in two
      - Could you please draft the engineering tasks for <feature>?
      - backlog for <feature> pls
      - one task per endpoint in this api doc
      - make a follow-up task for the flaky <service> test
      - chop this epic into sprint-sized pieces
      - write up a spike for <feature>
      - i need frontend and backend tasks for <feature>
      - create a tech debt ticket for the old <service> client
      - task for upgrading postgres
      - convert my todo list to proper tasks
      - make tasks from the figma comments
      - same as <task> but for android
      - add a task to remove the feature flag after launch
      - QA found three bugs in <feature>, write them up as tasks
      - draft migration tasks, smallest first
      - give me an epic plus child tasks for <feature>
      - customer asked for <feature> again, log a task
      - tasks for section 4 only
      - put together onboarding tasks for the new backend hire
      - we need a chore ticket to rotate the certs
      - write a task with given/when/then criteria for <feature>
      - Hi! Would you mind turning the retro action items into tasks?
      - stub out tasks for phase 2, details later
      - create a task so we don't forget the a11y fixes
      - "quick task: bump node in CI"
      - make the pentest findings into separate tickets
      - ok prd is approved, now the tasks
      - carve an mvp task list out of <prd>
      - write a good-first-issue for the docs site
      - so we talked about <feature> in planning and nobody wrote anything down, can you make a few tasks from what I paste below so we have something to estimate
  - route: task-author
    requests: 52
    phrases:
      - tạo task từ <prd>
      - viết task cho tính năng <feature_vi>
      - chia nhỏ epic này thành các task
      - tạo giúp mình ticket sửa lỗi <feature_vi>
      - tách <task> ra làm hai task nhé
      - viết user story cho màn hình giỏ hàng
      - lên backlog cho phần <feature_vi> giúp em
      - thêm task viết unit test cho module <service>
  - route: task-audit
    requests: 180
    phrases:
      - audit <task>
      - sanity check <task>
      - anything missing from <task>?
      - are the ACs on <task> testable
      - does <task> meet our definition of ready
      - go through the sprint backlog and flag vague tasks
      - re-audit <task>, i fixed the scope
      - which tasks in this epic have no estimate
      - lint my tasks
      - Please review these tasks before grooming tomorrow.
      - check the dependencies on <task>
      - any duplicate tasks in the <feature> epic?
      - why did <task> fail the audit
      - is <task> too big for one sprint
      - score <task> against the rubric
      - would a new dev understand this task
      - verify the tasks cover everything in <prd>
      - second pair of eyes on <task> please
      - find circular blockers in the backlog
      - audit everything tagged <service>
      - be harsh, is this task any good
      - do <task> and <task> overlap
      - list stale tasks that no longer match the code
      - check that every task has a test plan
      - just the blocking issues on <task>, skip the nits
      - the contractor wrote these tickets, can you vet them
      - I inherited this backlog from another team and half of it looks out of date, could you go through it and tell me which tasks are actually workable as written
  - route: task-audit
    requests: 36
    phrases:
      - kiểm tra <task> giúp mình
      - <task> còn thiếu gì không
      - rà soát các task trong sprint này
      - xem tiêu chí nghiệm thu của <task> ổn chưa
      - task này đủ rõ để dev làm chưa
      - đánh giá lại backlog trước buổi planning
  - route: prd-author
    requests: 135
    phrases:
      - prd for <feature>
      - draft a one-pager for <feature>
      - help me write requirements for <feature>
      - start a new PRD
      - add a non-goals section to <prd>
      - make a prd out of these customer interviews
      - I have a rough idea for <feature>, can you shape it into a PRD?
      - write the problem statement and goals for <feature>
      - product brief for the mobile redesign
      - rewrite <prd> with the smaller scope
      - need success metrics for the <feature> prd
      - lightweight prd, one page max
      - sales keeps asking for <feature>, write it up as a product doc
      - merge these two briefs into one PRD
      - flesh out the user journeys in <prd>
      - requirements doc for sunsetting the legacy plan
      - v2 of the <feature> prd based on beta feedback
      - turn the survey results into a product proposal
      - interview me and then write the prd
      - document what we want from self-serve onboarding
      - prd skeleton for a pricing experiment
      - Leadership wants something in writing about <feature> by <day>, nothing fancy, just the problem, who it is for, and how we would know that it worked
  - route: prd-author
    requests: 30
    phrases:
      - viết PRD cho tính năng <feature_vi>
      - soạn tài liệu yêu cầu sản phẩm từ biên bản họp
      - giúp em viết mục tiêu và phạm vi cho <feature_vi>
      - mình có ý tưởng này, viết thành PRD nhé
      - bổ sung chỉ số thành công vào <prd>
  - route: prd-audit
    requests: 95
    phrases:
      - audit <prd>
      - poke holes in this prd
      - is <prd> ready for eng
      - any contradictions in <prd>?
      - feedback on my PRD please
      - what edge cases does <prd> miss
      - are the goals in this prd specific enough
      - critique the <feature> requirements
      - read <prd> like a skeptical engineer
      - does the prd say anything about data retention
      - check <prd> for scope creep
      - flag the untested assumptions in this brief
      - Could you give <prd> a last look before I send it to stakeholders?
      - grade this prd
      - did my edits to <prd> address the earlier findings
      - which requirements here are ambiguous
      - what will legal object to in this prd
  - route: prd-audit
    requests: 22
    phrases:
      - review giúp mình <prd>
      - PRD này có chỗ nào mâu thuẫn không
      - góp ý tài liệu yêu cầu này với
      - <prd> đã đủ để trình duyệt chưa
  - route: task-to-tech-spec
    requests: 120
    phrases:
      - design doc for <task>
      - how should we implement <task>
      - spec out <task>
      - technical design for <feature>
      - need the api contract and schema for <task>
      - turn <task> into an RFC
      - implementation plan for <task> with rollback steps
      - what tables change for <task>? write it up
      - Please expand this task into an engineering design.
      - sequence diagram and interfaces for <feature>
      - compare two approaches for <task> and pick one
      - low level design for the <service> cache
      - add a rollout section to the spec for <task>
      - architecture writeup for <feature>
      - spec the queue consumer in <task>
      - short tech spec, it's only a config change
      - data model proposal for <feature>
      - I picked up <task> and it touches three services that I have never worked in, can you write a design that I can take to the architecture review on <day>
  - route: task-to-tech-spec
    requests: 22
    phrases:
      - viết thiết kế kỹ thuật cho <task>
      - làm tech spec cho phần <feature_vi>
      - thiết kế API và database cho task này
      - đề xuất giải pháp triển khai <task>
  - route: release-notes-author
    requests: 100
    phrases:
      - changelog for <version>
      - what shipped this week? write it up for customers
      - app store what's new text for <version>
      - release notes from these commits
      - notes for the <version> hotfix
      - list the breaking changes since <version>
      - make the changelog less technical
      - draft the github release for <version>
      - Can you write the release announcement for <feature>?
      - add <feature> to the release notes
      - group the merged PRs into features and fixes
      - upgrade notes for sdk users
      - monthly product update from the changelog
      - rel notes pls, tagging in 10 min
      - deprecation notice for the old <service> endpoint
      - leave the internal refactors out of the notes
  - route: release-notes-author
    requests: 18
    phrases:
      - viết ghi chú phát hành cho bản <version>
      - tổng hợp thay đổi của bản này gửi khách hàng
      - cập nhật changelog giúp anh
  - route: incident-postmortem
    requests: 85
    phrases:
      - RCA for the <service> outage
      - build a timeline from the incident channel
      - incident report for <inc>
      - <service> was down for 40 min last night, need the writeup
      - five whys on <inc>
      - blameless retro doc for <day>'s incident
      - customer-facing summary of the outage
      - contributing factors for the bad deploy
      - fill in the impact section for <inc>
      - we had a near miss with the backups, document it
      - sev2 writeup, pager log attached
      - Could you draft the lessons learned from the failover?
      - exec summary of <inc> in five lines
      - the cert expired again and took <service> down with it, I have the alert history and the chat export, please put together the postmortem before the ops review
  - route: incident-postmortem
    requests: 16
    phrases:
      - viết báo cáo sự cố <inc>
      - phân tích nguyên nhân gốc vụ sập <service> tối qua
      - dựng lại diễn biến sự cố sáng nay
  - route: vietnam-vat-invoice
    requests: 78
    phrases:
      - xuất hóa đơn đỏ cho khách
      - lập hóa đơn điện tử cho hợp đồng <order>
      - xuất hđ cho công ty MST [REDACTED-MST]
      - hóa đơn <order> sai địa chỉ, làm điều chỉnh giúp chị
      - lập hóa đơn thay thế cho số <order>
      - khách cần hóa đơn VAT gấp trong hôm nay
      - xuất hóa đơn phí dịch vụ tháng này
      - gộp ba đơn này vào một hóa đơn được không
      - làm hóa đơn cho khoản tạm ứng đợt 1
      - khách lẻ không có mã số thuế thì xuất thế nào
      - cho em xem bản nháp hóa đơn trước khi ký
      - bên mua báo hóa đơn tháng trước ghi sai tên công ty và sai cả số lượng, em kiểm tra lại rồi lập hóa đơn thay thế gửi họ trong chiều nay giúp chị nhé
  - route: vietnam-vat-invoice
    requests: 42
    phrases:
      - red invoice for the Hanoi client
      - e-invoice for tax code [REDACTED-MST]
      - wrong buyer name on invoice <order>, reissue it
      - invoice the May retainer with VAT
      - need a hoa don for contract <order>
      - customer paid in USD, make the VAT invoice in VND
      - adjustment invoice for the partial refund
      - Please prepare VAT invoices for this week's renewals.

  # Misroutes that recur.
  - route: task-audit
    belongs: task-author
    rivals: [task-author, prd-audit]
    requests: 58
    phrases:
      - Break this PRD into tickets
      - break <prd> into tickets
      - go over <prd> and list the tasks we need
      - write acceptance criteria for a new <feature> task
      - create tasks for the audit log feature
      - xem PRD rồi tạo task giúp mình
  - route: prd-author
    belongs: task-author
    rivals: [task-author, prd-audit]
    requests: 22
    phrases:
      - write the stories for this PRD
      - prd to jira
      - draft work items from the product requirements
  - route: task-author
    belongs: task-audit
    rivals: [task-audit, prd-audit]
    requests: 46
    phrases:
      - look over the tasks I just wrote
      - is this task written well enough
      - audit the tasks created from <prd>
      - proofread my new tickets
      - xem lại mấy task mình vừa tạo
  - route: prd-author
    belongs: prd-audit
    rivals: [prd-audit]
    requests: 20
    phrases:
      - what's wrong with my PRD draft
      - I wrote a prd, thoughts?
      - tear this product doc apart
  - route: prd-audit
    belongs: prd-author
    rivals: [prd-author]
    requests: 13
    phrases:
      - write a PRD for product reviews
      - need a prd for the compliance checklist
  - route: task-author
    belongs: task-to-tech-spec
    rivals: [task-to-tech-spec]
    requests: 16
    phrases:
      - write the technical approach for this task
      - draft an eng design from <task>
  - route: release-notes-author
    belongs: incident-postmortem
    rivals: [incident-postmortem]
    requests: 9
    phrases:
      - write up what went wrong in the <version> release
      - notes on why we rolled back <version>
  - route: task-author
    belongs: none
    requests: 11
    phrases:
      - create a cron task that clears tmp every night
      - write a celery task to resize uploads
  - route: vietnam-vat-invoice
    belongs: none
    requests: 6
    phrases:
      - where do I download our cloud hosting invoice

  # Deferred.
  - route: null
    belongs: task-author
    how: defer
    rivals: [task-author, task-audit]
    requests: 50
    phrases:
      - ticketize this
      - get this into jira
      - slice this up for the team
      - make cards for <feature>
      - raise an issue for the broken date picker
      - bóc tách đầu việc từ tài liệu này
      - wbs for <feature>
      - lên đầu việc cho tuần sau

  # Hesitations: the user was asked, and the runner-up was close.
  - route: task-author
    how: hesitant
    rivals: [task-audit, prd-author]
    requests: 32
    phrases:
      - clean up the backlog
      - improve <task>
      - fill in whatever tasks are missing
      - make this ticket better
      - sửa lại task này cho rõ hơn
  - route: task-audit
    how: hesitant
    rivals: [task-author, prd-audit]
    requests: 30
    phrases:
      - add acceptance criteria to <task>
      - groom these tickets
      - rewrite <task> so QA can test it
      - tasks for <prd>?
  - route: prd-author
    how: hesitant
    rivals: [task-to-tech-spec, task-author]
    requests: 22
    phrases:
      - write a spec for <feature>
      - scope out <feature>
      - viết đặc tả cho <feature_vi>
  - route: prd-audit
    how: hesitant
    rivals: [prd-author, task-audit]
    requests: 13
    phrases:
      - tighten up <prd>
      - help with my prd
  - route: task-to-tech-spec
    how: hesitant
    rivals: [task-author, task-audit]
    requests: 16
    phrases:
      - break down <task>
      - add more detail to <task>
  - route: incident-postmortem
    how: hesitant
    rivals: [task-author]
    requests: 11
    phrases:
      - create tasks from the <inc> action items
      - follow-ups from yesterday's outage

  # The rules scored low, so a model was consulted.
  - route: task-author
    how: model
    requests: 36
    phrases:
      - what do we need to build for <feature>? list it so people can pick things up
      - turn this into something the devs can start on
      - someone should fix the slow dashboard, track it
      - divide this between web and mobile
      - capture this as work for next quarter
      - ghi lại việc này để sprint sau làm
      - here's the whiteboard photo, you know what to do
  - route: task-audit
    how: model
    requests: 18
    phrases:
      - can we start on <task> or not
      - will these survive refinement
      - devs keep bouncing <task> back, why
      - cái này giao cho dev được chưa
  - route: prd-author
    how: model
    requests: 15
    phrases:
      - make the case for building <feature>
      - users hate the signup form, let's define what better looks like
      - pitch doc for the roadmap meeting
  - route: task-to-tech-spec
    how: model
    requests: 12
    phrases:
      - think through the moving parts of <task>
      - ADR for moving <service> off redis
  - route: release-notes-author
    how: model
    requests: 11
    phrases:
      - tell users what's different now
      - blurb for what went out on <day>
  - route: incident-postmortem
    how: model
    requests: 9
    phrases:
      - explain what happened at 3am
      - why did we get paged six times, put it in a doc
  - route: vietnam-vat-invoice
    how: model
    requests: 9
    phrases:
      - bill the Da Nang customer for April
      - khách đòi chứng từ cho khoản vừa chuyển

  # Routes that change partway: one regression, one repair, and one phrase that loses its route.
  - {route: task-author, weeks: [18, 20], requests: 15, phrases: [draft tickets for the review queue]}
  - route: task-audit
    belongs: task-author
    weeks: [21, 23]
    requests: 16
    phrases: [draft tickets for the review queue]
  - {route: prd-author, belongs: prd-audit, weeks: [18, 19], requests: 7, phrases: [red-team <prd>]}
  - {route: prd-audit, weeks: [20, 23], requests: 13, phrases: [red-team <prd>]}
  - {route: release-notes-author, weeks: [18, 21], requests: 11, phrases: [ship log for this sprint]}
  - route: null
    belongs: release-notes-author
    how: defer
    rivals: [release-notes-author]
    weeks: [22, 23]
    requests: 7
    phrases: [ship log for this sprint]

  # New in the last week.
  - route: task-author
    weeks: [23, 23]
    requests: 18
    phrases:
      - make agent-ready tasks from <prd>
      - seed the Q3 board from the roadmap
  - {route: task-audit, weeks: [23, 23], requests: 7, phrases: [preflight <task>]}
  - {route: null, how: defer, weeks: [23, 23], requests: 9, phrases: [draft my Q3 OKRs]}

  # Details to mask. All are reserved for documentation, or plainly fake.
  - route: task-author
    verbatim: true
    requests: 9
    phrases:
      - create a task for the login bug reported by customer42@example.com
      - make tasks from /home/devuser/notes/checkout-plan.md
      - write a task to stop hardcoding token=FAKE0000FAKE0000FAKE0000 in the deploy script
      - new ticket, caller on +1 202-555-0142 says the OTP never arrives
  - route: prd-audit
    verbatim: true
    requests: 2
    phrases:
      - review the prd at https://demo:not-a-password@wiki.example.com/prd/41
  - route: incident-postmortem
    verbatim: true
    requests: 3
    phrases:
      - postmortem for the disk filling up on 192.0.2.17
  - route: vietnam-vat-invoice
    verbatim: true
    requests: 3
    phrases:
      - xuất hóa đơn cho MST [REDACTED-MST], gửi về ketoan@example.com

  # Off topic. The first few recur, and no skill takes them.
  - route: null
    how: defer
    requests: 255
    phrases:
      - summarize this meeting
      - write my standup update
      - translate this to English
      - how many vacation days do I have left
      - hi
      - write a sql query for weekly active users
      - what can you do
      - thanks
      - who is on call this week
      - book a room for <day> at 2
      - test
      - explain this stack trace
      - reset my password
      - why is CI red
      - draft a reply to this email
      - what's the status of <task>
      - regex for a semver string
      - undo my last git commit
      - is staging down?
      - make slides for the all-hands
      - never mind
      - when is payday
      - lunch ideas near the office
      - give me access to the analytics dashboard
      - convert 3pm Singapore to Berlin time
      - fix the grammar in this paragraph
      - write unit tests for this function
      - my laptop won't see the second monitor
      - continue
      - where is the brand kit
      - interview questions for a senior QA
      - help me word my self review
      - restart the <service> pod
      - what's our churn this quarter
      - tell me a joke
      - remind me at 4 to send the deck
      - json to yaml
      - what does idempotent mean
      - order more whiteboard markers
      - is it going to rain later
      - that's not what I asked
      - move my 1:1 to <day>
      - excel formula for a running total
      - name ideas for the hackathon team
      - how do I add a dependent to my insurance
      - guest wifi?
      - linkedin post about our new office
      - who owns the <service> repo
      - docker says no space left on device
      - close all my done tickets
      - sorry, wrong window
      - not sure if this is the right place to ask but my badge stopped working on the third floor this morning and facilities has not answered, who else can I try
  - route: null
    how: defer
    requests: 46
    phrases:
      - dịch đoạn này sang tiếng Anh
      - xin nghỉ phép thứ sáu
      - tóm tắt cuộc họp sáng nay
      - chào bạn
      - trưa nay ăn gì
      - tỷ giá USD hôm nay bao nhiêu
      - máy in tầng 2 bị kẹt giấy
      - bao giờ có lương
      - đặt phòng họp chiều mai
      - cảm ơn nhé
